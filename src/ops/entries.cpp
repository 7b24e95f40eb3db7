#include "ops/entries.hpp"

#include "ops/rbf_chunk.hpp"

namespace gplvm {
namespace {

/// The sparse kernels want each row's values together.
struct RowMajor : Scratch<double> {
  RowMajor(Backend& backend, ConstView row_side) : Scratch(backend, row_side.cols, row_side.rows) {
    backend.apply(rows, cols, Transpose{row_side, *this, false});
  }
};

}  // namespace

void Entries::add_to_columns(ConstView row_side, ConstView values, View column_side,
                             Index first_column) const {
  if (!is_sparse()) {
    return backend_->multiply({transposed(values.col_range(first_column, column_side.rows)),
                               transposed(row_side), column_side, Write::add});
  }
  const RowMajor by_row(*backend_, row_side);
  // Rounding builds up in a long running sum. So where a slice of rows gives the average column
  // enough entries to pay for it, the slice is summed apart.
  constexpr Index kEntriesPerColumn = 8;
  constexpr Index kLeastSlice = 512;
  const Index enough = kEntriesPerColumn * columns_ * all_rows_ / std::max<Index>(entry_count_, 1);
  // Taken either way, so that the kernel's own workspace keeps its place on the stack.
  const Scratch sums(*backend_, enough > rows() ? 0 : column_side.rows, column_side.cols);
  if (enough > rows()) {
    return backend_->run(SparseToColumns{pattern_, first_column, by_row, values.data, column_side});
  }
  for_each_chunk(rows(), std::max(enough, kLeastSlice), [&](Index first, Index count) {
    backend_->fill(sums, 0);
    backend_->run(SparseToColumns{part(first, count).pattern_, first_column,
                                  by_row.row_range(first, count), values.data, sums});
    backend_->apply(sums.rows, sums.cols, Combine{1, column_side, 1, sums, column_side});
  });
}

void Entries::add_column_totals(ConstView values, double* totals, const double* row_factors) const {
  const Scratch ones(*backend_, 1, rows());
  if (!row_factors) backend_->fill(ones, 1);
  const ConstView factors(row_factors ? row_factors : ones.data, 1, rows());
  if (is_sparse()) return add_to_columns(factors, values, View(totals, columns_, 1));
  backend_->multiply({factors, values.row_range(0, rows()), View(totals, 1, columns_), Write::add});
}

void Entries::to_rows(ConstView column_side, ConstView values, View row_side, Write write,
                      Index first_column) const {
  if (!is_sparse()) {
    return backend_->multiply({transposed(column_side),
                               transposed(values.col_range(first_column, column_side.rows)),
                               row_side, write});
  }
  const Scratch row_major(*backend_, row_side.cols, row_side.rows);
  backend_->run(SparseToRows{pattern_, first_column, column_side, values.data, row_major});
  backend_->apply(row_side.rows, row_side.cols,
                  Transpose{row_major, row_side, write == Write::add});
}

void Entries::to_entries(ConstView row_side, ConstView column_side, View values, Write write,
                         Index first_column) const {
  if (is_sparse()) {
    return backend_->run(SparseToEntries{pattern_, first_column, RowMajor(*backend_, row_side),
                                         column_side, values.data, write == Write::add});
  }
  backend_->multiply({transposed(row_side), transposed(column_side),
                      values.col_range(first_column, column_side.rows), write});
}

}  // namespace gplvm
