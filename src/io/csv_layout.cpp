#include "io/csv_layout.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "io/csv_cell.hpp"
#include "io/file.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

using Role = CsvColumn::Role;

char infer_delimiter(const std::filesystem::path& path) {
  char best = ',';
  std::size_t best_width = 1;
  // The comma comes last because it also occurs inside numbers and names.
  for (const char delimiter : {'\t', ';', ','}) {
    std::vector<std::size_t> widths;
    try {
      for_each_record(path, delimiter, [&](const Record& record) {
        widths.push_back(record.size());
        return widths.size() < 2;
      });
    } catch (const FileError&) {
      // Quotes look misplaced under the wrong delimiter. A true fault recurs in the real pass.
    }
    if (widths.empty()) continue;
    if (widths.size() == 2 && widths[0] > 1 && widths[0] == widths[1]) return delimiter;
    if (std::ranges::max(widths) > best_width) {
      best = delimiter;
      best_width = std::ranges::max(widths);
    }
  }
  return best;
}

/// Whether the fields from `first` on are start, start + 1, ...: the names of unnamed columns.
bool counts_up(const Record& record, std::size_t first, std::size_t start) {
  for (std::size_t i = first; i < record.size(); ++i) {
    if (record[i] != std::to_string(start + i - first)) return false;
  }
  return true;
}

/// A label comes back further down its column, and a column's name does not.
bool recurs(const CsvLayout& layout, std::size_t column, std::string_view text) {
  constexpr int kRowsSearched = 1000;
  int rows = 0;
  int seen = 0;
  for_each_record(layout.path, layout.delimiter, [&](const Record& record) {
    if (column < record.size() && record[column] == text) ++seen;
    return seen < 2 && ++rows < kRowsSearched;
  });
  return seen == 2;
}

bool infer_header(const CsvLayout& layout, const Record& first) {
  std::vector<std::size_t> texts;
  std::size_t numbers = 0;
  std::size_t near_numbers = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const Cell::Kind kind = parse_cell(first[i], layout.decimal_comma).kind;
    if (kind == Cell::Kind::number) ++numbers;
    if (kind != Cell::Kind::text) continue;
    texts.push_back(i);
    if (resembles_number(first[i])) ++near_numbers;
  }
  if (numbers == 0 && texts.empty()) return false;
  if (numbers == 0 && first.size() > 2 && first[0].size() == first.text.size()) {
    fail(line_place(layout.path, first.line),
         "{} is alone in its row, like a title; remove the rows above the table, or pass --header "
         "yes if this is the header",
         excerpt(first[0]));
  }
  if (numbers == 0 && near_numbers < texts.size()) return true;
  if (first[0].empty() && counts_up(first, 1, 0)) return true;  // As pandas writes an array.

  const auto name = std::ranges::find_if_not(
      texts, [&](std::size_t column) { return recurs(layout, column, first[column]); });
  std::string doubt;
  if (name != texts.end()) {
    doubt = fmt::format("column {} holds {}", *name + 1, excerpt(first[*name]));
  } else if (first[0].empty()) {
    doubt = "it starts with an empty field";
  } else if (counts_up(first, 0, 0) || (first.size() > 2 && counts_up(first, 0, 1))) {
    doubt = "they count the columns";
  } else {
    return false;
  }
  fail(line_place(layout.path, first.line),
       "this row may be a header or data: it looks like numbers, but {}; pass --header yes or "
       "--header no",
       doubt);
}

/// Takes each column's role from its first value. The reading pass holds the rest to that role.
void infer_roles(CsvLayout& layout) {
  std::vector<bool> filled(layout.columns.size());
  std::size_t undecided = layout.columns.size();
  layout.for_each_row([&](const Record& record) {
    for (std::size_t i = 0; i < record.size(); ++i) {
      CsvColumn& column = layout.columns[i];
      if (column.first_line != 0 || record[i].empty()) continue;
      filled[i] = true;
      const Cell::Kind kind = parse_cell(record[i], layout.decimal_comma).kind;
      if (kind == Cell::Kind::missing) continue;
      if (kind == Cell::Kind::text && !resembles_number(record[i])) column.role = Role::text;
      column.first_value = record[i];
      column.first_line = record.line;
      --undecided;
    }
    return undecided > 0;
  });
  if (std::find(filled.begin(), filled.end(), true) == filled.end()) {
    fail(layout.path, "there are no rows below the header");
  }

  // pandas and R leave the row index unnamed, and pandas calls it "Unnamed: 0" on saving it again.
  bool in_index = layout.header;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    CsvColumn& column = layout.columns[i];
    in_index = in_index && (column.name.empty() || column.name.starts_with("Unnamed: "));
    if (in_index) column.role = Role::label;
    const bool unnamed = layout.header ? column.name.empty() : i + 1 == layout.columns.size();
    if (unnamed && !filled[i]) column.role = Role::blank;
  }
}

}  // namespace

void CsvLayout::for_each_row(const RecordVisitor& visit) const {
  Index first_line = 0;
  for_each_record(path, delimiter, [&](const Record& record) {
    if (first_line == 0) {
      first_line = record.line;
      if (header) return true;
    }
    if (record.size() != columns.size()) {
      fail(line_place(path, record.line),
           "the number of fields is {}, but on line {} it is {}; every row needs the same number, "
           "with no title above the header or note below the table",
           record.size(), first_line, columns.size());
    }
    return visit(record);
  });
}

std::string CsvLayout::place(Index line, std::size_t column) const {
  const std::string& name = columns[column].name;
  return fmt::format("{}, column {}{}", line_place(path, line), column + 1,
                     name.empty() ? "" : " (" + excerpt(name) + ")");
}

std::string CsvLayout::checked_text(const Record& record, std::size_t column) const {
  if (!to_utf32le(record[column])) {
    fail(place(record.line, column), "{} is not UTF-8 text; save the file as UTF-8",
         excerpt(record[column]));
  }
  return std::string(record[column]);
}

double CsvLayout::checked_number(const Record& record, std::size_t column) const {
  const Cell cell = parse_cell(record[column], decimal_comma);
  if (cell.kind == Cell::Kind::text) refuse_text(record.line, column, record[column], "");
  if (std::isinf(cell.value)) {
    fail(place(record.line, column), "{} is not finite", excerpt(record[column]));
  }
  return cell.value;
}

void CsvLayout::refuse_text(Index line, std::size_t column, std::string_view value,
                            std::string_view evidence) const {
  std::string remedies;
  if (parse_cell(value, true).kind == Cell::Kind::number) {
    remedies =
        fmt::format(", {}pass --decimal-comma if commas mark decimals", takes_labels ? "" : "or ");
  }
  if (takes_labels) {
    // A name that the shell or the option would split is replaced by the column's number.
    const std::string& name = columns[column].name;
    const bool plain_name = !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.';
    });
    remedies += fmt::format(", or pass --labels {} if the column is not data",
                            plain_name ? name : std::to_string(column + 1));
  }
  fail(place(line, column), "{} is not a number{}; correct it{}", excerpt(value), evidence,
       remedies);
}

std::vector<std::size_t> CsvLayout::find(std::string_view flag, const std::string& request) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; header && i < columns.size(); ++i) {
    if (columns[i].name == request) found.push_back(i);
  }
  for (std::size_t i = 0; i < columns.size() && found.empty(); ++i) {
    if (request == std::to_string(i + 1)) found.push_back(i);
  }
  if (found.empty()) {
    fail(path, "{} {} is neither a column's name nor a number from 1 to {}", flag, excerpt(request),
         columns.size());
  }
  return found;
}

CsvLayout infer_layout(const std::filesystem::path& path, const CsvOptions& options) {
  CsvLayout layout{.path = path,
                   .delimiter = options.delimiter ? *options.delimiter : infer_delimiter(path),
                   .decimal_comma = options.decimal_comma};
  Record first;
  for_each_record(path, layout.delimiter, [&](const Record& record) {
    first = record;
    return false;
  });
  if (first.size() == 0) fail(path, "the file has only blank rows");
  layout.header = options.header ? *options.header : infer_header(layout, first);
  layout.columns.resize(first.size());
  for (std::size_t i = 0; layout.header && i < first.size(); ++i) {
    layout.columns[i].name = layout.checked_text(first, i);
  }
  infer_roles(layout);
  for (const std::string& request : options.labels) {
    for (const std::size_t i : layout.find("--labels", request))
      layout.columns[i].role = Role::label;
  }
  return layout;
}

}  // namespace gplvm::io
