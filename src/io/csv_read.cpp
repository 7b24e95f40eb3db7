#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>
#include <utility>

#include "io/csv.hpp"
#include "io/csv_cell.hpp"
#include "io/csv_layout.hpp"

namespace gplvm::io {
namespace {

using Role = CsvColumn::Role;

/// Grows by realloc, which remaps large blocks. A vector would hold two copies while it grows.
class ValueBuffer {
 public:
  void push_back(double value) {
    if (size_ == capacity_) {
      const std::size_t capacity = capacity_ + capacity_ / 4 + 1024;
      void* grown = std::realloc(values_.get(), capacity * sizeof(double));
      if (grown == nullptr) throw std::bad_alloc();
      static_cast<void>(values_.release());
      values_.reset(static_cast<double*>(grown));
      capacity_ = capacity;
    }
    values_.get()[size_++] = value;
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

class CsvReader {
 public:
  CsvReader(const std::filesystem::path& path, const ReadOptions& options)
      : options_(options), layout_(infer_layout(path, options.csv)) {
    for (CsvColumn& column : layout_.columns) {
      const bool known =
          !column.name.empty() && std::ranges::count(options.known_labels, column.name) > 0;
      if (known) column.role = Role::label;
    }
  }

  Table read() {
    Table table;
    Index cols = 0;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      const CsvColumn& column = layout_.columns[i];
      if (column.role == Role::data) {
        ++cols;
        if (layout_.header) table.column_names.push_back(column.name);
      } else if (column.role != Role::blank) {
        table.labels.push_back(
            {layout_.header ? column.name : unnamed_column(static_cast<Index>(i))});
      }
    }

    auto values = std::make_shared<ValueBuffer>();
    Index rows = 0;
    Index last_line = 0;
    layout_.for_each_row([&](const Record& record) {
      auto label = table.labels.begin();
      for (std::size_t i = 0; i < record.size(); ++i) {
        const Role role = layout_.columns[i].role;
        if (role == Role::data) {
          values->push_back(number(record, i));
        } else if (role != Role::blank) {
          (label++)->values.push_back(text(record, i));
        }
      }
      ++rows;
      last_line = record.line;
      return true;
    });
    if (cols == 0) {
      fail(layout_.path,
           "no column holds numbers to model; columns are separated by commas, tabs or "
           "semicolons, or as --delimiter says");
    }
    const MatrixView<const double> data(values->data(), rows, cols);
    if (ends_in_totals(table.labels, data)) {
      fail(line_place(layout_.path, last_line), "this row is the total of those above; remove it");
    }
    table.data = data;
    table.storage = std::move(values);
    return table;
  }

 private:
  double number(const Record& record, std::size_t column) const {
    const double value = layout_.checked_number(record, column);
    if (std::isnan(value) && !options_.allow_missing) {
      fail(layout_.place(record.line, column), "{}", kMissingRefused);
    }
    return value;
  }

  std::string text(const Record& record, std::size_t column) const {
    const CsvColumn& known = layout_.columns[column];
    if (known.role == Role::text &&
        parse_cell(record[column], options_.csv.decimal_comma).kind == Cell::Kind::number) {
      layout_.refuse_text(known.first_line, column, known.first_value,
                          fmt::format(", but line {} has one in this column", record.line));
    }
    return layout_.checked_text(record, column);
  }

  const ReadOptions& options_;
  CsvLayout layout_;
};

}  // namespace

Table read_csv(const std::filesystem::path& path, const ReadOptions& options) {
  return CsvReader(path, options).read();
}

}  // namespace gplvm::io
