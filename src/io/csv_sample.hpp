// The first rows of delimited text, from which its delimiter and its decimal mark are inferred.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "gplvm/io.hpp"
#include "io/csv_cell.hpp"
#include "io/csv_records.hpp"

namespace gplvm::io {

struct CsvSample {
  char delimiter = ',';
  Index first_line = 1;           ///< Below the comments.
  std::optional<Record> comment;  ///< The last of the lines with # that the file starts with.
  std::vector<Record> rows;       ///< Those below it that are not bare. Never empty.
  std::size_t width = 0;          ///< The number of fields in the rows that hold most numbers.
};

/// A number in any spelling, whether or not it can be read.
bool is_numeric(std::string_view field);

CsvSample take_sample(const std::filesystem::path& path, const CsvOptions& options);

/// Throws where "1.234" may be a fraction or a whole number.
NumberStyle infer_number_style(const std::filesystem::path& path, const CsvSample& sample,
                               const CsvOptions& options);

}  // namespace gplvm::io
