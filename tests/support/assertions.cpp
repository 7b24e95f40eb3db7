#include "support/assertions.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>

#include "gplvm/error.hpp"

namespace gplvm::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

AssertionResult close_in_norm(const reference::Table<double>& actual,
                              const reference::Table<double>& expected, double tolerance,
                              double least_norm) {
  if (actual.rows != expected.rows || actual.cols != expected.cols) {
    return AssertionFailure() << "the shapes differ";
  }
  const auto describe = [&](std::size_t at) {
    return ::testing::Message() << "entry (" << at / actual.cols << ", " << at % actual.cols
                                << ") is " << actual.values[at] << ", expected "
                                << expected.values[at];
  };
  // Squares of tiny doubles would underflow in double.
  reference::Real error_squares = 0, squares = 0, worst_error = 0;
  std::size_t worst = 0;
  for (std::size_t at = 0; at < actual.values.size(); ++at) {
    const reference::Real wanted = expected.values[at];
    const reference::Real error = std::abs(actual.values[at] - wanted);
    if (!std::isfinite(error)) return AssertionFailure() << describe(at);
    error_squares += error * error;
    squares += wanted * wanted;
    if (error > worst_error) {
      worst_error = error;
      worst = at;
    }
  }
  const auto norm = std::max<reference::Real>(std::sqrt(squares), least_norm);
  if (std::sqrt(error_squares) <= tolerance * norm) return AssertionSuccess();
  return AssertionFailure() << "the relative error is "
                            << static_cast<float>(std::sqrt(error_squares) / norm) << "; "
                            << describe(worst);
}

AssertionResult refuses(const std::function<void()>& call, const std::string& name) {
  try {
    call();
  } catch (const InvalidArgument& error) {
    std::string message = error.what();
    std::replace_if(
        message.begin(), message.end(),
        [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ' ');
    std::istringstream words(message);
    for (std::string word; words >> word;) {
      if (name.empty() || word == name || word == "d_" + name) return AssertionSuccess();
    }
    return AssertionFailure() << '"' << error.what() << "\" does not name " << name;
  }
  return AssertionFailure() << "nothing was thrown";
}

}  // namespace gplvm::testing
