#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>
#include <utility>

#include "io/columns.hpp"
#include "io/csv_layout.hpp"
#include "io/csv_plain_rows.hpp"
#include "io/file.hpp"
#include "io/readers.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

enum class Role {
  data,
  label,    ///< Asked for, or an index: it may hold anything.
  text,     ///< A label because its first value is text. A number further down is an error.
  dropped,  ///< Asked for, or with no name and no value, as a trailing delimiter leaves it.
};

/// The first value of a column that is not missing.
struct FirstValue {
  std::string text;
  Index line = 0;     ///< 0 if there is none.
  bool blank = true;  ///< Whether every field is empty.
};

/// Grows by realloc, which remaps large blocks. A vector would hold two copies while it grows.
class ValueBuffer {
 public:
  void append(std::span<const double> more) {
    if (size_ + more.size() > capacity_) {
      const std::size_t capacity = capacity_ + capacity_ / 4 + more.size() + 1024;
      void* grown = std::realloc(values_.get(), capacity * sizeof(double));
      if (grown == nullptr) throw std::bad_alloc();
      static_cast<void>(values_.release());
      values_.reset(static_cast<double*>(grown));
      capacity_ = capacity;
    }
    std::ranges::copy(more, values_.get() + size_);
    size_ += more.size();
  }
  const double* data() const { return values_.get(); }

 private:
  struct Free {
    void operator()(double* values) const { std::free(values); }
  };
  std::unique_ptr<double, Free> values_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// A spreadsheet's closing row of sums, known by both its label and its values.
bool ends_in_totals(const std::vector<LabelColumn>& labels, MatrixView<const double> data) {
  constexpr double kRounding = 0.01;
  const bool named = std::ranges::any_of(labels, [](const LabelColumn& label) {
    const std::string& last = label.values.back();
    return equal_ignoring_case(last, "total") || equal_ignoring_case(last, "totals") ||
           equal_ignoring_case(last, "grand total") || equal_ignoring_case(last, "sum");
  });
  for (Index j = 0; named && j < data.cols; ++j) {
    double sum = 0;
    for (Index i = 0; i + 1 < data.rows; ++i) sum += std::isnan(data(i, j)) ? 0 : data(i, j);
    if (std::abs(data(data.rows - 1, j) - sum) < kRounding * std::abs(sum)) return true;
  }
  return false;
}

/// A model file pads each label to the longest, with four bytes to a character. One essay among
/// many short labels would make saving fail, and only after the fit.
void check_padding(const std::filesystem::path& path, const LabelColumn& label) {
  std::uint64_t longest = 0;
  std::uint64_t total = 0;
  for (const std::string& value : label.values) {
    longest = std::max<std::uint64_t>(longest, value.size());
    total += value.size() + 1;
  }
  const std::uint64_t padded = 4 * longest * label.values.size();
  if (padded <= std::max(kAlwaysUnpackedBytes, kMaxExpansion * total)) return;
  fail(path,
       "a value of {} bytes in the label column {} is too long beside the others, which would be "
       "padded to {:.3g} GB; shorten it, or pass --drop for the column",
       longest, excerpt(label.name), static_cast<double>(padded) / 1e9);
}

class CsvReader {
 public:
  CsvReader(const std::filesystem::path& path, const ReadOptions& options)
      : options_(options), layout_(infer_layout(path, options.csv)), firsts_(layout_.names.size()) {
    const std::vector<Wish> wishes = find_wishes(path, options.columns, layout_.names);
    find_first_values(wishes);
    // pandas and R leave the row index unnamed, and pandas calls it "Unnamed: 0" on saving it
    // again.
    bool in_index = layout_.header;
    for (std::size_t i = 0; i < wishes.size(); ++i) {
      const std::string& name = layout_.names[i];
      in_index = in_index && (name.empty() || name.starts_with("Unnamed: "));
      roles_.push_back(role_of(i, wishes[i], in_index));
      if (roles_[i] != Role::data) others_.push_back(i);
    }
  }

  Table read() {
    Table table;
    Index cols = 0;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      if (roles_[i] == Role::data) {
        ++cols;
        if (layout_.header) table.column_names.push_back(layout_.names[i]);
      } else if (roles_[i] != Role::dropped) {
        table.labels.push_back(
            {layout_.header ? layout_.names[i] : unnamed_column(static_cast<Index>(i))});
      }
    }

    auto values = std::make_shared<ValueBuffer>();
    Index rows = 0;
    Index last_line = 0;
    for_each_observation(!table.labels.empty(), [&](Index line, const PlainRows::Row& row) {
      values->append(row.numbers);
      auto label = table.labels.begin();
      for (std::size_t i = 0; i < others_.size(); ++i) {
        if (roles_[others_[i]] == Role::dropped) continue;
        (label++)->values.push_back(text(line, others_[i], row.texts[i]));
      }
      ++rows;
      last_line = line;
    });
    if (cols == 0) {
      fail(layout_.path,
           "no column holds numbers to model; columns are separated by commas, tabs, semicolons or "
           "spaces, as --delimiter can say");
    }
    const MatrixView<const double> data(values->data(), rows, cols);
    if (ends_in_totals(table.labels, data)) {
      fail(line_place(layout_.path, last_line),
           "this row is the total of those above; remove it, or pass --ignore-lines {}", last_line);
    }
    for (const LabelColumn& label : table.labels) check_padding(layout_.path, label);
    table.data = data;
    table.storage = std::move(values);
    return table;
  }

 private:
  /// Reads no further than it must, which is seldom past the first row.
  void find_first_values(const std::vector<Wish>& wishes) {
    std::vector<std::size_t> undecided;
    for (std::size_t i = 0; i < wishes.size(); ++i) {
      if (wishes[i] == Wish::none) undecided.push_back(i);
    }
    layout_.for_each_row([&](const Record& record) {
      std::erase_if(undecided, [&](std::size_t i) {
        if (record[i].empty()) return false;
        firsts_[i].blank = false;
        if (parse_cell(record[i], layout_.style).kind == Cell::Kind::missing) return false;
        firsts_[i].text = record[i];
        firsts_[i].line = record.line;
        return true;
      });
      return record.is_bare() || !undecided.empty();
    });
  }

  Role role_of(std::size_t column, Wish wish, bool in_index) const {
    if (wish == Wish::keep) return Role::data;
    if (wish == Wish::label) return Role::label;
    const std::string& name = layout_.names[column];
    const FirstValue& first = firsts_[column];
    const bool unnamed = layout_.header ? name.empty() : column + 1 == firsts_.size();
    if (wish == Wish::drop || (unnamed && first.blank)) return Role::dropped;
    const std::vector<std::string>& known = options_.known_labels;
    if (in_index || (!name.empty() && !known.empty() &&
                     std::ranges::count(known, name_key(name), name_key) > 0)) {
      return Role::label;
    }
    const bool text = first.line != 0 && !resembles_number(first.text) &&
                      parse_cell(first.text, layout_.style).kind == Cell::Kind::text;
    if (!options_.columns.keep.empty()) return text ? Role::label : Role::dropped;
    return text ? Role::text : Role::data;
  }

  template <class Visit>
  void for_each_observation(bool labelled, const Visit& visit) {
    std::vector<char> numeric;
    for (const Role role : roles_) numeric.push_back(role == Role::data);
    PlainRows plain(numeric, layout_.dialect.delimiter, layout_.style, options_.threads);
    const auto take_plain = [&](std::size_t i, Index line) {
      const std::optional<PlainRows::Row> row = plain.row(i);
      const auto is_nan = [](double value) { return std::isnan(value); };
      if (!row || gap_line_ != 0) return false;
      if (!options_.allow_missing && std::ranges::any_of(row->numbers, is_nan)) return false;
      visit(line, *row);
      return true;
    };

    std::vector<double> numbers;
    std::vector<std::string_view> texts;
    const auto take_parsed = [&](const Record& record) {
      if (!is_observation(record, labelled)) return true;
      numbers.clear();
      texts.clear();
      for (std::size_t i = 0; i < record.size(); ++i) {
        numeric[i] ? numbers.push_back(number(record, i)) : texts.push_back(record[i]);
      }
      visit(record.line, {numbers, texts});
      return true;
    };
    layout_.for_each_row(take_parsed, {[&](auto lines) { plain.convert(lines); }, take_plain});
  }

  /// A row of bare delimiters is a gap in a spreadsheet, or how pandas writes a row of NaN. Leaving
  /// out the latter would shift every later row, unless labels tell the rows apart.
  bool is_observation(const Record& record, bool labelled) {
    if (record.is_bare()) {
      if (!options_.csv.keep_empty_rows && !labelled && gap_line_ == 0) gap_line_ = record.line;
      return options_.csv.keep_empty_rows.value_or(false);
    }
    if (gap_line_ == 0) return true;
    fail(line_place(layout_.path, gap_line_),
         "this empty row may be a gap or an observation with every value missing; pass "
         "--empty-rows skip or --empty-rows keep");
  }

  double number(const Record& record, std::size_t column) const {
    const double value = layout_.checked_number(record, column);
    if (std::isnan(value) && !options_.allow_missing) {
      fail(layout_.place(record.line, column), "{}", kMissingRefused);
    }
    return value;
  }

  std::string text(Index line, std::size_t column, std::string_view field) const {
    const auto is_number = [&](bool comma) {
      return parse_cell(field, {comma, true}).kind == Cell::Kind::number;
    };
    // With either mark, because a column of "1,5" below one slip must not pass for labels.
    if (roles_[column] == Role::text && (is_number(false) || is_number(true))) {
      layout_.refuse_text(firsts_[column].line, column, firsts_[column].text,
                          fmt::format(", but line {} has one in this column", line));
    }
    return layout_.checked_text(line, column, field);
  }

  const ReadOptions& options_;
  CsvLayout layout_;
  std::vector<FirstValue> firsts_;
  std::vector<Role> roles_;
  std::vector<std::size_t> others_;  // The columns that are not data.
  Index gap_line_ = 0;
};

}  // namespace

Table read_csv(const std::filesystem::path& path, const ReadOptions& options) {
  return CsvReader(path, options).read();
}

}  // namespace gplvm::io
