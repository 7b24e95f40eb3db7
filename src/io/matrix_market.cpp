// NIST's Matrix Market format, with real values.
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <utility>

#include "io/csv_cell.hpp"
#include "io/csv_records.hpp"
#include "io/file.hpp"
#include "io/readers.hpp"
#include "io/sparse_entries.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

class MatrixMarketReader {
 public:
  MatrixMarketReader(const std::filesystem::path& path, const ReadOptions& options)
      : path_(path), options_(options) {}

  Table read() {
    for_each_record(path_, {.delimiter = ' ', .quotes = false}, [&](const Record& record) {
      line_ = record.line;
      if (!has_banner_) {
        read_banner(record);
      } else if (!record[0].starts_with('%')) {
        rows_ == 0 ? read_size(record) : read_entry(record);
      }
      return true;
    });
    if (rows_ == 0) fail(path_, "truncated: the line with the matrix's size is missing");
    if (found_ < promised_) {
      fail(path_, "truncated: there are {} of its {} entries", found_, promised_);
    }
    if (options_.transpose) {
      std::swap(rows_, cols_);
      for (Entry& entry : entries_) std::swap(entry.position.row, entry.position.column);
    }
    return dense_ ? dense_table() : sparse_table();
  }

 private:
  enum class Symmetry { general, symmetric, skew };

  std::string place() const { return line_place(path_, line_); }

  /// The place of `word` among `known`.
  int choose(std::string_view word, std::initializer_list<std::string_view> known) const {
    for (const std::string_view& candidate : known) {
      if (equal_ignoring_case(word, candidate)) return static_cast<int>(&candidate - known.begin());
    }
    fail(place(), "a Matrix Market file with {} cannot be read as a table of real numbers",
         excerpt(word));
  }

  void read_banner(const Record& record) {
    if (record.size() != 5 || !equal_ignoring_case(record[0], kMatrixMarketMagic)) {
      fail(place(), "a Matrix Market file starts like \"{} matrix coordinate real general\"",
           kMatrixMarketMagic);
    }
    choose(record[1], {"matrix"});
    dense_ = choose(record[2], {"coordinate", "array"}) == 1;
    pattern_ = choose(record[3], {"pattern", "real", "double", "integer", "unsigned-integer"}) == 0;
    symmetry_ =
        static_cast<Symmetry>(choose(record[4], {"general", "symmetric", "skew-symmetric"}));
    if (dense_ && pattern_) fail(place(), "an array cannot be a pattern");
    has_banner_ = true;
  }

  void require_fields(const Record& record, std::size_t count) const {
    if (record.size() == count) return;
    fail(place(), "the number of fields is {}, but it must be {}", record.size(), count);
  }

  Index count(std::string_view field, std::string_view what, Index lowest, Index highest) const {
    const Index value = parse_count(field).value_or(-1);
    if (value >= lowest && value <= highest) return value;
    fail(place(), "the {} is {}, but it must be from {} to {}", what, excerpt(field), lowest,
         highest);
  }

  void read_size(const Record& record) {
    constexpr Index kLongestSide = std::numeric_limits<std::int32_t>::max();
    require_fields(record, dense_ ? 2 : 3);
    rows_ = count(record[0], "number of rows", 1, kLongestSide);
    cols_ = count(record[1], "number of columns", 1, kLongestSide);
    if (symmetry_ != Symmetry::general && rows_ != cols_) {
      fail(place(), "a symmetric matrix must be square");
    }
    const Index stored = symmetry_ == Symmetry::general     ? rows_ * cols_
                         : symmetry_ == Symmetry::symmetric ? rows_ * (rows_ + 1) / 2
                                                            : rows_ * (rows_ - 1) / 2;
    promised_ = dense_ ? stored : count(record[2], "number of entries", 0, stored);
    next_.row = first_stored_row(0);
    // Otherwise a file of two lines could claim any amount of memory.
    if (std::max(rows_, cols_) - kMaxEmptyRows > promised_) {
      fail(place(), "the rows or columns outnumber the entries by more than the limit of {}",
           kMaxEmptyRows);
    }
    if (promised_ < stored && !pattern_ && !options_.absent_is_zero) {
      fail(path_,
           "the entries that it leaves out may be zeros, as in counts, or missing, as in ratings; "
           "pass --absent zero or --absent missing, and --transpose if its {} columns are the "
           "observations and not its {} rows",
           cols_, rows_);
    }
  }

  Index first_stored_row(Index column) const {
    return symmetry_ == Symmetry::general ? 0 : column + (symmetry_ == Symmetry::skew ? 1 : 0);
  }

  void read_entry(const Record& record) {
    if (++found_ > promised_) fail(place(), "there are more than its {} entries", promised_);
    require_fields(record, dense_ ? 1 : pattern_ ? 2 : 3);
    Position at = next_;
    if (!dense_) {
      at = {count(record[0], "row", 1, rows_) - 1, count(record[1], "column", 1, cols_) - 1};
    } else if (++next_.row == rows_) {  // An array is listed column by column.
      next_.row = first_stored_row(++next_.column);
    }
    const double value = pattern_ ? 1 : number(record[record.size() - 1]);
    entries_.push_back({at, value, line_});
    if (symmetry_ != Symmetry::general && at.row != at.column) {
      entries_.push_back(
          {{at.column, at.row}, symmetry_ == Symmetry::skew ? -value : value, line_});
    }
  }

  double number(std::string_view field) const {
    const Cell cell = parse_cell(field);
    if (cell.kind == Cell::Kind::text || std::isinf(cell.value)) {
      fail(place(), "{} is not a finite number", excerpt(field));
    }
    if (std::isnan(cell.value) && !options_.allow_missing) fail(place(), "{}", kMissingRefused);
    return cell.value;
  }

  Table dense_table() const {
    const auto matrix = std::make_shared<Matrix>(rows_, cols_);
    for (const Entry& entry : entries_) {
      (*matrix)(entry.position.row, entry.position.column) = entry.value;
    }
    return {.data = matrix->view(), .storage = matrix};
  }

  Table sparse_table() {
    SparseMatrix matrix = assemble(path_, std::move(entries_), rows_, cols_, [&](Position at) {
      if (options_.transpose) std::swap(at.row, at.column);
      return fmt::format("row {} and column {}", at.row + 1, at.column + 1);
    });
    matrix.absent_is_zero = options_.absent_is_zero.value_or(true);
    return own_table(std::move(matrix));
  }

  const std::filesystem::path& path_;
  const ReadOptions& options_;
  bool has_banner_ = false;
  bool dense_ = false;
  bool pattern_ = false;
  Symmetry symmetry_ = Symmetry::general;
  Index rows_ = 0;  // Until the size is read.
  Index cols_ = 0;
  Index promised_ = 0;
  Index found_ = 0;
  Index line_ = 0;
  Position next_{0, 0};
  std::vector<Entry> entries_;
};

}  // namespace

Table read_matrix_market(const std::filesystem::path& path, const ReadOptions& options) {
  return MatrixMarketReader(path, options).read();
}

}  // namespace gplvm::io
