// gaussian_expected_log_likelihood and its gradient.
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>

#include "gplvm/weighted_ops.hpp"
#include "reference/dual.hpp"
#include "reference/formulas.hpp"
#include "support/argument.hpp"
#include "support/assertions.hpp"
#include "support/holes.hpp"
#include "support/run_operation.hpp"

namespace gplvm::testing {
namespace {

bool is_result(const std::string& name) { return name == "out" || name.starts_with("d_"); }

/// The inputs, with weights from 1e-4 to 1e4 and zero, and the reference's results.
Arrays solved_problem(Index rows, Index cols) {
  using Number = reference::Dual<2>;
  Random random(5);
  Arrays all;
  for (const char* name : {"y", "weights", "mean", "variance", "out", "d_mean", "d_variance"}) {
    all[name] = Array::filled(rows, cols);
  }
  for (Index at = 0; at < rows * cols; ++at) {
    const auto entry = [&](const char* name) -> double& { return all[name].values[at]; };
    entry("y") = random.normal();
    entry("mean") = random.normal();
    entry("variance") = at % 7 == 3 ? 0 : random.uniform(0, 2);
    if (at % 4 == 1) continue;
    entry("weights") = std::pow(10, random.uniform(-4, 4));
    const auto result = reference::expected_log_likelihood<Number>(
        entry("y"), entry("weights"), Number::variable(entry("mean"), 0),
        Number::variable(entry("variance"), 1));
    entry("out") = static_cast<double>(result.value);
    entry("d_mean") = static_cast<double>(result.slope[0]);
    entry("d_variance") = static_cast<double>(result.slope[1]);
  }
  return all;
}

/// Runs on strided arguments, with NaN in the results beforehand.
Arrays run_likelihood(const Arrays& given, Context& context = test_context()) {
  std::map<std::string, Argument<double>> arguments;
  for (const auto& [name, array] : given) {
    const Index padding = std::ssize(arguments);
    const bool result = is_result(name);
    arguments.try_emplace(name, context,
                          result ? Array::filled(array.rows, array.cols, kNan) : array, padding,
                          padding, result ? -777 : kNan);
  }
  const auto view = [&](const char* name) {
    return arguments.contains(name) ? arguments.at(name).view() : MatrixView<double>();
  };
  gaussian_expected_log_likelihood(context, view("y"), view("weights"),
                                   {view("mean"), view("variance")}, view("out"),
                                   {view("d_mean"), view("d_variance")});
  Arrays results;
  for (auto& [name, argument] : arguments) {
    if (is_result(name)) results[name] = argument.read();
    EXPECT_TRUE(argument.matches_image()) << "a stray write to " << name;
  }
  return results;
}

TEST(Likelihood, EveryEntryMatchesTheReference) {
  for (const auto& [rows, cols] : {std::pair(0, 3), {1, 1}, {1, 1031}, {67, 5}}) {
    const Arrays expected = solved_problem(rows, cols);
    for (const auto& [name, actual] : run_likelihood(expected)) {
      for (std::size_t at = 0; at < actual.values.size(); ++at) {
        const double wanted = expected.at(name).values[at];
        // The logarithm and the squares may cancel.
        const double size = std::abs(wanted) + (name == "out" && wanted != 0 ? 10 : 0);
        ASSERT_NEAR(actual.values[at], wanted, 1e-15 * size) << name << ' ' << at;
      }
    }
  }
}

TEST(Likelihood, NeitherMaskedValuesNorLeavingOutTheGradientShow) {
  Arrays given = solved_problem(9, 7);
  const Arrays expected = run_likelihood(given);
  for (const double filler : kFillers) {
    SCOPED_TRACE(filler);
    for (std::size_t at = 0; at < given["y"].values.size(); ++at) {
      if (given["weights"].values[at] == 0) given["y"].values[at] = filler;
    }
    expect_same_bits(run_likelihood(given), expected);
  }
  given.erase("d_mean");
  given.erase("d_variance");
  expect_same_bits(run_likelihood(given), expected);
}

TEST(Likelihood, BadArgumentsAreRefusedByName) {
  const Arrays valid = solved_problem(3, 4);
  for (const auto& [name, array] : valid) {
    Arrays given = valid;
    given[name] = Array::filled(4, 3, 1);
    // y defines the shape, so the blame may fall on whatever then disagrees with it.
    EXPECT_TRUE(refuses([&] { run_likelihood(given); }, name == "y" ? "" : primal_name(name)));
  }
  Context cpu(Device::cpu());
  for (const double weight : {-1.0, kNan}) {
    Arrays given = valid;
    given["weights"](2, 2) = weight;
    EXPECT_TRUE(refuses([&] { run_likelihood(given, cpu); }, "weights"));
  }
}

}  // namespace
}  // namespace gplvm::testing
