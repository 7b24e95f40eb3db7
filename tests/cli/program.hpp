#pragma once

#include <sys/wait.h>

#include <cmath>
#include <string>

#include "io/file_test.hpp"

namespace gplvm::test {

inline constexpr Index kRows = 40;
inline const std::string kSmallFit = "fit data.csv -o m.npz --latent-dim 2 --inducing 6 ";

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// The shell command that runs the real program, with its streams kept in files.
inline std::string command(const std::string& arguments) {
  return "exec '" GPLVM_PROGRAM "' " + arguments + " >stdout 2>stderr";
}

inline Outcome outcome(int wait_status) {
  return {WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -1, contents("stdout"),
          contents("stderr")};
}

inline Outcome run(const std::string& arguments) {
  return outcome(std::system(command(arguments).c_str()));
}

inline testing::AssertionResult succeeds(const Outcome& result) {
  return testing::AssertionResult(result.status == 0) << result.status << ": " << result.err;
}

inline testing::AssertionResult fails(const Outcome& result, int status,
                                      std::initializer_list<std::string_view> parts) {
  if (result.status == status && result.out.empty()) return mentions(result.err, parts);
  return testing::AssertionFailure() << result.status << ": " << result.out << result.err;
}

/// Starts with data.csv: a label column and three columns of noisy waves.
class ProgramTest : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    std::string text = "group,a,b,c\n";
    for (int n = 0; n < kRows; ++n) {
      text += n % 2 == 0 ? "even" : "=odd";
      for (int d = 1; d <= 3; ++d) {
        text += "," + std::to_string(std::sin(0.05 * n * d + d) + 0.05 * std::sin(n * n * d));
      }
      text += "\n";
    }
    put("data.csv", text);
  }
};

}  // namespace gplvm::test
