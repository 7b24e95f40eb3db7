#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gplvm/io.hpp"
#include "io/csv_cell.hpp"
#include "io/csv_records.hpp"

namespace gplvm::io {

/// How a file of delimited text is to be read.
struct CsvLayout {
  std::filesystem::path path;
  Dialect dialect;
  NumberStyle style;
  bool header = false;
  bool takes_labels = true;        ///< Whether an error may suggest --labels.
  std::vector<std::string> names;  ///< One for each column, and empty without a header.

  /// Streams the rows below the header, checking that each has a field for every column. Bare rows
  /// of another width are left out. `shortcut` is offered only lines below the first row.
  void for_each_row(const RecordVisitor& visit, const LineShortcut& shortcut = {}) const;
  /// "data.csv, line 7, column 3 ("height")"
  std::string place(Index line, std::size_t column) const;
  /// A field to be kept as text. It is checked now, so that saving the model cannot fail on it.
  std::string checked_text(Index line, std::size_t column, std::string_view field) const;
  /// A finite number, or NaN for a missing value.
  double checked_number(const Record& record, std::size_t column) const;
  [[noreturn]] void refuse_text(Index line, std::size_t column, std::string_view value,
                                std::string_view evidence) const;
};

/// Reads the start of the file, and throws where its layout is ambiguous.
CsvLayout infer_layout(const std::filesystem::path& path, const CsvOptions& options);

}  // namespace gplvm::io
