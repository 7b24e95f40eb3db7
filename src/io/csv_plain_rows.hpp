// The quick way through a table's ordinary rows. Splitting a row and then converting its fields
// reads each byte twice, on one thread. Here the end of a number is the end of its field, and lines
// are converted in parallel. Any other line, and so every fault, is left to the full parser.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/csv_cell.hpp"

namespace gplvm::io {

class PlainRows {
 public:
  struct Row {
    std::span<const double> numbers;
    std::span<const std::string_view> texts;  ///< Of the other columns.
  };

  /// `numeric` has a flag for each column. No threads means all.
  PlainRows(std::vector<char> numeric, char delimiter, NumberStyle style, int threads);

  /// Converts lines that have no line end. Each is assumed to start a row.
  void convert(std::span<const std::string_view> lines);
  /// Nothing unless that line was plain.
  std::optional<Row> row(std::size_t line) const;

 private:
  bool convert_line(std::string_view line, double* numbers, std::string_view* texts) const;
  std::optional<std::string_view> take_field(std::string_view& rest) const;

  std::vector<char> numeric_;
  std::size_t number_count_;
  std::size_t text_count_;
  char delimiter_;
  NumberStyle style_;
  int threads_;
  std::vector<std::ptrdiff_t> slots_;  // For each line, its row in the two below, or -1.
  std::vector<double> numbers_;
  std::vector<std::string_view> texts_;
};

}  // namespace gplvm::io
