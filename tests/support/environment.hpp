// Where the tests run, and where they find data.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "gplvm/context.hpp"

namespace gplvm::testing {

/// The device that GPLVM_TEST_DEVICE names: "cpu" (the default), "cuda" or "cuda:N".
Device test_device();

/// A context on that device, shared by all tests so that each meets a used workspace.
Context& test_context();

/// True on the CPU harness for CUDA code, which is far too slow for large cases.
bool is_emulated();

/// The most rows that the device takes at once. It grows with the number of threads or SMs.
Index longest_chunk();

/// Enough rows for several chunks, the last one ragged.
Index many_rows();

/// A path in the shared data folder (GPLVM_SHARED_DIR), or nothing if it is absent.
std::optional<std::filesystem::path> shared_path(std::string_view relative);

/// Ends the shared context's life, which must not outlast the CUDA runtime's.
void release_test_context();

}  // namespace gplvm::testing
