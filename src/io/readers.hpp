// One reader for each format that read_table knows.
#pragma once

#include <filesystem>
#include <string_view>

#include "gplvm/io.hpp"

namespace gplvm::io {

inline constexpr std::string_view kMissingRefused =
    "a value is missing, and complete data is needed";

inline constexpr std::string_view kMatrixMarketMagic = "%%MatrixMarket";

enum class Format { csv, npy, matrix_market, tenx };

Format find_format(const std::filesystem::path& path);

/// Applies options.columns itself, so that a column that is left out may hold anything.
Table read_csv(const std::filesystem::path& path, const ReadOptions& options);
Table read_npy(const std::filesystem::path& path, bool allow_missing);
Table read_matrix_market(const std::filesystem::path& path, const ReadOptions& options);

/// A folder, or a matrix with its lists of barcodes and features beside it.
bool is_tenx(const std::filesystem::path& path);
Table read_tenx(const std::filesystem::path& path, const ReadOptions& options);

/// What read_table does to triples once they are read.
Table finish_triples(const std::filesystem::path& path, SparseTable triples,
                     const ReadOptions& options);

}  // namespace gplvm::io
