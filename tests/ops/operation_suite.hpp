#pragma once

#include <gtest/gtest.h>

#include "support/problem.hpp"
#include "support/run_operation.hpp"

namespace gplvm::testing {

/// A suite whose tests run once for each operation and precision.
class OperationSuite : public ::testing::TestWithParam<Operation> {
 protected:
  /// Ragged in every tile size, yet cheap under emulation.
  static constexpr Shape kShape{19, 11, 3, 2};

  static Arrays arguments(const Shape& shape = kShape) {
    return with_blank_results(GetParam(), make_problem(GetParam(), shape));
  }
  static void check(const Arrays& given, const RunOptions& options = {}) {
    expect_matches_reference(GetParam(), given, options);
  }
};

}  // namespace gplvm::testing

#define GPLVM_FOR_OPERATIONS(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, __VA_ARGS__, ::testing::PrintToStringParamName())
#define GPLVM_FOR_ENTRY_OPERATIONS(suite)                                         \
  INSTANTIATE_TEST_SUITE_P(Entries, suite, ::testing::ValuesIn(kEntryOperations), \
                           ::testing::PrintToStringParamName())
#define GPLVM_FOR_ALL_OPERATIONS(suite)                          \
  GPLVM_FOR_OPERATIONS(suite, ::testing::ValuesIn(kOperations)); \
  GPLVM_FOR_ENTRY_OPERATIONS(suite)
