// Where the table starts in delimited text, and whether it has a header.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/csv_sample.hpp"

namespace gplvm::io {

struct TableStart {
  Index line = 1;  ///< What lies above it is a title or comments.
  bool header = false;
  std::vector<std::string> names;  ///< One for each column, and empty without a header.
};

/// Throws where the first row may be a header or data, unless `header` says which.
TableStart find_table_start(const std::filesystem::path& path, const CsvSample& sample,
                            NumberStyle style, std::optional<bool> header);

}  // namespace gplvm::io
