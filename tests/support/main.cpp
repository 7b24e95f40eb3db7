// Runs the device-generic suites. Besides GoogleTest's flags it takes:
//
//   GPLVM_TEST_DEVICE=cpu|cuda[:N]  The device. One that is absent fails the run.
//   GPLVM_SHARED_DIR=PATH           The shared data. Tests that need it are skipped without it.
//   --skip-without-gpu              Skip the run if there is no GPU.
//   --lower-simd=AVX2|baseline      Hold the CPU back end to that instruction set. Skip the run if
//                                   the processor has nothing better, since a plain run covers it.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>

#include "support/environment.hpp"

namespace {

constexpr int kSkipped = 77;  // SKIP_RETURN_CODE in tests/CMakeLists.txt.

/// False if the processor lacks the target or has no better one.
bool lower_simd(std::int64_t target) {
  const std::int64_t supported = hwy::SupportedTargets();
  const std::int64_t better = target - 1;  // Highway gives better targets lower bits.
  if ((supported & target) == 0 || (supported & better) == 0) return false;
  hwy::SetSupportedTargetsForTest(target);
  return true;
}

/// The reason why a flag calls the run off, or an empty string.
std::string apply_flag(std::string_view flag) {
  if (flag == "--skip-without-gpu") return gplvm::find_cuda_devices().why_none;
  if (flag == "--lower-simd=AVX2" || flag == "--lower-simd=baseline") {
    const bool lowered = lower_simd(flag.ends_with("AVX2") ? HWY_AVX2 : HWY_STATIC_TARGET);
    return lowered ? "" : "the processor has no better instruction set";
  }
  throw gplvm::InvalidArgument("unknown flag " + std::string(flag));
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  int status = 1;
  try {
    for (int i = 1; i < argc; ++i) {
      if (const std::string reason = apply_flag(argv[i]); !reason.empty()) {
        std::cout << "Skipped: " << reason << '\n';
        return kSkipped;
      }
    }
    const std::string device = gplvm::testing::test_context().description();
    std::cout << "Device: " << device << '\n';
    status = RUN_ALL_TESTS();
  } catch (const std::exception& error) {
    std::cerr << "Cannot run the tests: " << error.what() << '\n';
  }
  gplvm::testing::release_test_context();
  return status;
}
