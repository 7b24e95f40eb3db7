// What the tests of the C interface share. They hold it to the bits of the C++ interface.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "gplvm/context.hpp"
#include "gplvm/gplvm.h"

#define EXPECT_OK(call) EXPECT_EQ(call, GPLVM_OK) << gplvm_last_error()

namespace gplvm::testing {

inline gplvm_array to_c(const Matrix& matrix) {
  return gplvm_matrix(matrix.values.data(), matrix.rows, matrix.cols);
}

inline ::testing::AssertionResult fails_with(gplvm_status status, std::string_view words,
                                             gplvm_status expected = GPLVM_INVALID_ARGUMENT) {
  const std::string_view message = gplvm_last_error();
  if (status == expected && message.find(words) != message.npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "status " << status << ", last error: " << message;
}

class CTest : public ::testing::Test {
 protected:
  CTest() { EXPECT_OK(gplvm_context_create("cpu", 0, &context)); }
  ~CTest() override { gplvm_context_destroy(context); }

  gplvm_context* context = nullptr;
  Context cpp;
};

}  // namespace gplvm::testing
