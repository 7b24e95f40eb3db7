#include <csv.h>

#include <cmath>
#include <iterator>

#include "io/csv.hpp"
#include "io/csv_cell.hpp"

namespace gplvm::io {
namespace {

/// A spreadsheet runs such text as a formula even when it is quoted. "-1" is harmless.
bool is_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && text.find_first_of("=+-@") == start &&
         !std::isfinite(parse_cell(text).value);
}

void append_text(std::string& line, const std::string& text) {
  const std::string safe = is_formula(text) ? "'" + text : text;
  std::string field(2 * safe.size() + 2, '\0');
  field.resize(csv_write(field.data(), field.size(), safe.data(), safe.size()));
  line += field + ',';
}

void end_line(AtomicFile& file, std::string& line) {
  line.back() = '\n';
  file.write(line);
  line.clear();
}

}  // namespace

void write_csv(AtomicFile& file, const Table& table) {
  std::string line;
  if (!table.column_names.empty() || !table.labels.empty()) {
    for (const LabelColumn& label : table.labels) append_text(line, label.name);
    for (Index j = 0; j < table.cols(); ++j) {
      append_text(line, table.column_names.empty() ? unnamed_column(j) : table.column_names[j]);
    }
    end_line(file, line);
  }
  std::visit(
      [&](const auto& view) {
        for (Index i = 0; i < view.rows; ++i) {
          for (const LabelColumn& label : table.labels) append_text(line, label.values[i]);
          // The shortest digits that read back to the same value.
          for (Index j = 0; j < view.cols; ++j) {
            fmt::format_to(std::back_inserter(line), "{},", view(i, j));
          }
          end_line(file, line);
        }
      },
      table.data);
}

}  // namespace gplvm::io
