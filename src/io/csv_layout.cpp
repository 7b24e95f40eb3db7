#include "io/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "io/csv_header.hpp"
#include "io/csv_sample.hpp"
#include "io/file.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

void check_options(const CsvOptions& options) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') {
    throw InvalidArgument("decimal must be '.' or ','");
  }
  if (options.delimiter &&
      std::string_view(",;|\t ").find(*options.delimiter) == std::string::npos) {
    throw InvalidArgument("delimiter must be a comma, a semicolon, a bar, a tab or a space");
  }
  for (const auto& [first, last] : options.ignore_lines) {
    if (first < 1 || last < first) {
      throw InvalidArgument(fmt::format("ignore_lines cannot run from {} to {}", first, last));
    }
  }
}

}  // namespace

void CsvLayout::for_each_row(const RecordVisitor& visit, const LineShortcut& shortcut) const {
  Index first_line = 0;
  bool any = false;
  const auto check_row = [&](const Record& record) {
    if (record.is_bare()) {
      return record.size() != names.size() || (header && first_line == 0) || visit(record);
    }
    if (first_line == 0) {
      first_line = record.line;
      if (header) return true;
    }
    if (record.size() != names.size()) {
      fail(line_place(path, record.line),
           "the number of fields is {}, but on line {} it is {}; correct the row, pass "
           "--ignore-lines {} if that is a title or a note, or pass --delimiter if {} does not "
           "separate the columns",
           record.size(), first_line, names.size(),
           !any && record.size() > names.size() ? first_line : record.line,
           excerpt({&dialect.delimiter, 1}));
    }
    any = true;
    return visit(record);
  };
  const auto take = [&](std::size_t i, Index line) { return any && shortcut.take(i, line); };
  for_each_record(path, dialect, check_row, {shortcut.prepare, take});
  if (!any) fail(path, "there are no rows below the header");
}

std::string CsvLayout::place(Index line, std::size_t column) const {
  const std::string& name = names[column];
  return fmt::format("{}, column {}{}", line_place(path, line), column + 1,
                     name.empty() ? "" : " (" + excerpt(name) + ")");
}

std::string CsvLayout::checked_text(Index line, std::size_t column, std::string_view field) const {
  const bool ascii = std::ranges::all_of(field, [](unsigned char c) { return c > 0 && c < 0x80; });
  if (!ascii && !to_utf32le(field)) {
    fail(place(line, column), "{} is not UTF-8 text without NUL; save the file as UTF-8",
         excerpt(field));
  }
  return std::string(unguard_formula(field));
}

double CsvLayout::checked_number(const Record& record, std::size_t column) const {
  const Cell cell = parse_cell(record[column], style);
  if (cell.kind == Cell::Kind::text) refuse_text(record.line, column, record[column], "");
  if (std::isinf(cell.value)) {
    fail(place(record.line, column), "{} is not finite", excerpt(record[column]));
  }
  return cell.value;
}

void CsvLayout::refuse_text(Index line, std::size_t column, std::string_view value,
                            std::string_view evidence) const {
  std::vector<std::string> remedies;
  for (const bool comma : {true, false}) {
    if (parse_cell(value, {comma, true}).kind != Cell::Kind::number) continue;
    remedies.push_back(
        fmt::format("--decimal {0} if a {0} marks decimals", comma ? "comma" : "point"));
  }
  if (remedies.empty()) {
    remedies.push_back(fmt::format("--ignore-lines {} if the line is not data", line));
  }
  if (takes_labels) {
    // A name that the shell or the option would split is replaced by the column's number.
    const std::string& name = names[column];
    const bool plain_name = !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.';
    });
    remedies.push_back(fmt::format("--labels {} if the column is not data",
                                   plain_name ? name : std::to_string(column + 1)));
  }
  fail(place(line, column), "{} is not a number{}; correct it, or pass {}", excerpt(value),
       evidence, fmt::join(remedies, ", or "));
}

CsvLayout infer_layout(const std::filesystem::path& path, const CsvOptions& options) {
  check_options(options);
  const CsvSample sample = take_sample(path, options);
  const NumberStyle style = infer_number_style(path, sample, options);
  const TableStart start = find_table_start(path, sample, style, options.header);
  CsvLayout layout{.path = path,
                   .dialect = {.delimiter = sample.delimiter, .ignored = options.ignore_lines},
                   .style = style,
                   .header = start.header,
                   .names = std::vector<std::string>(start.names.size())};
  if (start.line > 1) layout.dialect.ignored.push_back({1, start.line - 1});
  for (std::size_t i = 0; i < start.names.size(); ++i) {
    layout.names[i] = layout.checked_text(start.line, i, start.names[i]);
  }
  return layout;
}

}  // namespace gplvm::io
