#pragma once

#include <filesystem>

namespace gplvm::cli {

/// Throws, before any work is done, if `output` is the input or cannot be written.
void check_output(const std::filesystem::path& output, const std::filesystem::path& input);

}  // namespace gplvm::cli
