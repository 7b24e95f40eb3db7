#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gplvm/io.hpp"
#include "io/csv_records.hpp"

namespace gplvm::io {

struct CsvColumn {
  enum class Role {
    data,
    label,  ///< Asked for, or an index: it may hold anything.
    text,   ///< A label because its first value is text. A number further down is an error.
    blank,  ///< No name and no value: what a trailing delimiter leaves.
  };
  Role role = Role::data;
  std::string name;
  std::string first_value;  ///< The first that is not missing.
  Index first_line = 0;     ///< Its line, or 0 if there is none.
};

/// How a file of delimited text is to be read.
struct CsvLayout {
  std::filesystem::path path;
  char delimiter = ',';
  bool header = false;
  bool decimal_comma = false;
  bool takes_labels = true;  ///< Whether an error may suggest --labels.
  std::vector<CsvColumn> columns;

  /// Streams the rows below the header, checking that each has a field for every column.
  void for_each_row(const RecordVisitor& visit) const;
  /// "data.csv, line 7, column 3 ("height")"
  std::string place(Index line, std::size_t column) const;
  /// A field to be kept as text. It is checked now, so that saving the model cannot fail on it.
  std::string checked_text(const Record& record, std::size_t column) const;
  /// A finite number, or NaN for a missing value.
  double checked_number(const Record& record, std::size_t column) const;
  [[noreturn]] void refuse_text(Index line, std::size_t column, std::string_view value,
                                std::string_view evidence) const;
  /// The columns with this name, or else the one with this number from 1. None is an error.
  std::vector<std::size_t> find(std::string_view flag, const std::string& request) const;
};

/// Reads as little of the file as settles its layout, and throws where that is ambiguous.
CsvLayout infer_layout(const std::filesystem::path& path, const CsvOptions& options);

}  // namespace gplvm::io
