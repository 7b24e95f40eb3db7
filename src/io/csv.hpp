#pragma once

#include <filesystem>
#include <string_view>

#include "gplvm/io.hpp"
#include "io/file.hpp"

namespace gplvm::io {

inline constexpr std::string_view kMissingRefused =
    "a value is missing, and complete data is needed";

inline std::string unnamed_column(Index index) { return fmt::format("column_{}", index + 1); }

/// False for text. Throws if the file is neither.
bool is_npy(const std::filesystem::path& path);

Table read_csv(const std::filesystem::path& path, const ReadOptions& options);
void write_csv(AtomicFile& file, const Table& table);

}  // namespace gplvm::io
