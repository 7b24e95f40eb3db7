#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "reference/table.hpp"

namespace gplvm::testing {

/// Passes if all is finite and |actual - expected| <= tolerance * max(|expected|, least_norm), in
/// the Frobenius norm. A failure shows the worst entry.
::testing::AssertionResult close_in_norm(const reference::Table<double>& actual,
                                         const reference::Table<double>& expected, double tolerance,
                                         double least_norm = 0);

/// Passes if the call throws InvalidArgument with `name` as a word of its message, bare or after
/// "d_". An empty name matches any message.
::testing::AssertionResult refuses(const std::function<void()>& call, const std::string& name);

}  // namespace gplvm::testing
