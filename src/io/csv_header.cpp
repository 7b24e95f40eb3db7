#include "io/csv_header.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "io/file.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

using Fields = std::vector<std::string>;

enum class Order { none, sorted, even };

Fields fields_of(const Record& record) {
  Fields fields;
  for (std::size_t i = 0; i < record.size(); ++i) fields.emplace_back(record[i]);
  return fields;
}

/// numpy.savetxt writes its header after "# ".
Fields without_hash(Fields fields) {
  if (fields[0] == "#") {
    fields.erase(fields.begin());
  } else if (fields[0].starts_with("# ")) {
    fields[0].erase(0, 2);
  }
  return fields;
}

std::size_t count_filled(const Fields& fields) {
  return fields.size() - std::ranges::count(fields, "");
}

/// Whether the fields from `first` on are start, start + 1, ...: the names of unnamed columns.
bool counts_up(const Fields& fields, std::size_t first, std::size_t start) {
  for (std::size_t i = first; i < fields.size(); ++i) {
    if (fields[i] != std::to_string(start + i - first)) return false;
  }
  return true;
}

class HeaderFinder {
 public:
  HeaderFinder(const std::filesystem::path& path, const CsvSample& sample, NumberStyle style)
      : path_(path), sample_(sample), style_(style), holds_numbers_(sample.width) {
    for (const Record& row : sample.rows) {
      if (row.size() != sample.width) continue;
      most_filled_ = std::max(most_filled_, count_filled(fields_of(row)));
      for (std::size_t i = 0; i < row.size(); ++i) {
        holds_numbers_[i] = holds_numbers_[i] || is_numeric(row[i]);
      }
    }
  }

  TableStart find(std::optional<bool> header) const {
    const std::vector<Record>& rows = sample_.rows;
    const Index top = sample_.first_line;
    if (header == false) return {top, false, Fields(rows[0].size())};
    // A title is passed over only if a sure header follows, so that no data can be lost with it.
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Fields fields = fitted(fields_of(rows[i]), std::span(rows).subspan(i + 1));
      if (is_title(fields) || (i + 1 < rows.size() && names_groups(fields, rows[i + 1]))) continue;
      if (names_numbers(fields)) return {rows[i].line, true, fields};
      break;
    }
    if (sample_.comment) {
      const Fields fields = without_hash(fields_of(*sample_.comment));
      if (!is_title(fields) && names_numbers(fields)) return {sample_.comment->line, true, fields};
    }
    if (!header && !first_row_is_header()) return {top, false, Fields(rows[0].size())};
    return {top, true, fitted(fields_of(rows[0]), std::span(rows).subspan(1))};
  }

 private:
  Cell::Kind kind(std::string_view field) const { return parse_cell(field, style_).kind; }

  /// Brings a header that is one field off to the width of the rows below, where the cause is
  /// plain.
  Fields fitted(Fields fields, std::span<const Record> below) const {
    const std::size_t width = sample_.width;
    if (below.empty() || below[0].size() != width) return fields;
    if (fields.size() == width + 1 && fields.back().empty()) fields.pop_back();
    if (fields.size() + 1 != width) return fields;
    if (std::ranges::all_of(below, [](const Record& row) { return row[row.size() - 1].empty(); })) {
      fields.emplace_back();
      return fields;
    }
    // R's write.table gives the row names no field. A decimal comma also makes one field two.
    const bool row_names =
        !is_numeric(below[0][0]) || (below.size() > 1 && below[0][0] == "1" && below[1][0] == "2");
    const bool split_number =
        sample_.delimiter == ',' && below[0].text.find('.') == std::string::npos;
    if (width > 2 && row_names && !split_number && !names_numbers(fields_of(below[0]))) {
      fields.emplace(fields.begin());
    }
    return fields;
  }

  /// Of another width than the table, or padded to its width by a spreadsheet.
  bool is_title(const Fields& fields) const {
    if (fields.size() != sample_.width) return true;
    const std::size_t filled = count_filled(fields);
    return !fields[0].empty() && filled < most_filled_ &&
           (filled == 1 || 2 * filled < most_filled_);
  }

  /// Like cells merged above the header: it leaves columns of numbers unnamed that `next` all
  /// names.
  bool names_groups(const Fields& fields, const Record& next) const {
    if (next.size() != fields.size() || std::ranges::count(holds_numbers_, true) < 2) return false;
    bool gap = false;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!holds_numbers_[i]) continue;
      if (is_numeric(fields[i]) || kind(next[i]) != Cell::Kind::text) return false;
      gap = gap || fields[i].empty();
    }
    return gap;
  }

  /// No number, and a word above a column of numbers.
  bool names_numbers(const Fields& fields) const {
    bool word = false;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (kind(fields[i]) == Cell::Kind::number) return false;
      word = word || (holds_numbers_[i] && kind(fields[i]) == Cell::Kind::text &&
                      !resembles_number(fields[i]));
    }
    return word;
  }

  /// Like wavelengths or years: evenly spaced, or sorted for longer than chance would have it.
  Order order_of(const Record& row) const {
    constexpr std::size_t kFewestEven = 3;
    constexpr std::size_t kFewestSorted = 7;
    std::vector<double> values;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const Cell cell = parse_cell(row[i], style_);
      if (cell.kind == Cell::Kind::number) values.push_back(cell.value);
    }
    if (values.size() < kFewestEven) return Order::none;
    const double step = values[1] - values[0];
    bool even = true;
    for (std::size_t i = 1; i < values.size(); ++i) {
      const double gap = values[i] - values[i - 1];
      if (!(gap * step > 0)) return Order::none;
      even = even && std::abs(gap - step) <= 1e-9 * std::abs(step);
    }
    return even ? Order::even : values.size() >= kFewestSorted ? Order::sorted : Order::none;
  }

  bool first_row_is_header() const {
    const std::vector<Record>& rows = sample_.rows;
    const Fields first = fields_of(rows[0]);
    const std::string place = line_place(path_, rows[0].line);
    std::vector<std::size_t> texts;
    std::size_t numbers = 0;
    std::size_t near_numbers = 0;
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (kind(first[i]) == Cell::Kind::number) ++numbers;
      if (kind(first[i]) != Cell::Kind::text) continue;
      texts.push_back(i);
      if (resembles_number(first[i])) ++near_numbers;
    }
    if (numbers == 0 && texts.empty()) return false;
    if (numbers == 0 && first.size() == sample_.width && is_title(first)) {
      fail(place,
           "{} looks like a title, but no row of names follows it; pass --ignore-lines {} if it is "
           "one, or else --header yes or --header no",
           excerpt(first[0]), rows[0].line);
    }
    if (first[0].empty() && counts_up(first, 1, 0)) return true;  // As pandas writes an array.
    // Text only where the rows below have text too: a row whose numbers are all missing.
    const bool only_labels =
        first.size() == sample_.width && std::ranges::any_of(holds_numbers_, std::identity()) &&
        std::ranges::none_of(texts, [&](std::size_t i) { return holds_numbers_[i]; });
    if (numbers == 0 && near_numbers < texts.size() && !only_labels) return true;

    // A label comes back further down its column, and a column's name does not.
    const auto name = std::ranges::find_if(texts, [&](std::size_t i) {
      return std::none_of(rows.begin() + 1, rows.end(),
                          [&](const Record& row) { return i < row.size() && row[i] == first[i]; });
    });
    std::string doubt;
    if (name != texts.end()) {
      doubt = fmt::format("column {} holds {}", *name + 1, excerpt(first[*name]));
    } else if (first[0].empty()) {
      doubt = "it starts with an empty field";
    } else if (counts_up(first, 0, 0) || (first.size() > 2 && counts_up(first, 0, 1))) {
      doubt = "they count the columns";
    } else if (rows.size() > 1 && order_of(rows[0]) > order_of(rows[1])) {
      doubt = "they are in order, like years or wavelengths";
    } else {
      return false;
    }
    fail(place,
         "this row may be a header or data: it looks like numbers, but {}; pass --header yes or "
         "--header no",
         doubt);
  }

  const std::filesystem::path& path_;
  const CsvSample& sample_;
  NumberStyle style_;
  std::vector<bool> holds_numbers_;
  std::size_t most_filled_ = 0;
};

}  // namespace

TableStart find_table_start(const std::filesystem::path& path, const CsvSample& sample,
                            NumberStyle style, std::optional<bool> header) {
  return HeaderFinder(path, sample, style).find(header);
}

}  // namespace gplvm::io
