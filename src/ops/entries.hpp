// The three products between rows, columns and entries, for dense and sparse data alike.
//
// Row-side arrays are feature-major, K x rows. Column-side ones are columns x K, and may cover only
// the columns from `first_column`. A dense array of entries holds just this chunk's rows; a sparse
// one is that of the whole matrix.
#pragma once

#include "backend/backend.hpp"

namespace gplvm {

class Entries {
 public:
  Entries(Backend& backend, Index rows, Index columns)
      : backend_(&backend), columns_(columns), pattern_{{0, rows}} {}
  Entries(Backend& backend, const SparseRows& pattern, Index columns, Index all_rows,
          Index entry_count)
      : backend_(&backend),
        columns_(columns),
        pattern_(pattern),
        all_rows_(all_rows),
        entry_count_(entry_count) {}

  Backend& backend() const { return *backend_; }
  Index rows() const { return pattern_.rows.count; }
  Index columns() const { return columns_; }
  bool is_sparse() const { return pattern_.starts != nullptr; }
  const SparseRows& pattern() const { return pattern_; }
  Index array_rows() const { return is_sparse() ? 1 : rows(); }
  Index array_cols() const { return is_sparse() ? entry_count_ : columns_; }

  /// The same sparse entries under other column numbers. A negative one hides its entry.
  Entries renumbered(const std::int32_t* column_of_entry, Index columns) const {
    return {*backend_,
            {pattern_.rows, pattern_.starts, column_of_entry},
            columns,
            all_rows_,
            entry_count_};
  }
  Entries part(Index first, Index count) const {
    Entries part = *this;
    part.pattern_.rows = pattern_.rows.part(first, count);
    return part;
  }
  /// The array that goes with part(first, count).
  template <class T>
  MatrixView<T> part_of(MatrixView<T> array, Index first, Index count) const {
    return is_sparse() ? array : array.row_range(first, count);
  }

  /// column_side_d += sum_n values_nd row_side_n
  void add_to_columns(ConstView row_side, ConstView values, View column_side,
                      Index first_column = 0) const;
  /// totals_d += sum_n values_nd row_factors_n, where null stands for ones.
  void add_column_totals(ConstView values, double* totals,
                         const double* row_factors = nullptr) const;
  /// row_side_n = sum_d values_nd column_side_d
  void to_rows(ConstView column_side, ConstView values, View row_side, Write write = Write::replace,
               Index first_column = 0) const;
  /// values_nd = row_side_n . column_side_d
  void to_entries(ConstView row_side, ConstView column_side, View values,
                  Write write = Write::replace, Index first_column = 0) const;

  /// How many indices should share one sparse row's entries.
  Index sharers() const { return backend_->is_host() ? 1 : 32; }

  template <class F>
  void apply(const F& formula) const {
    if (is_sparse())
      return backend_->apply(rows(), sharers(), OnSparse<F>{formula, pattern_, sharers()});
    backend_->apply(rows(), columns_, OnDense<F>{formula});
  }

 private:
  Backend* backend_;
  Index columns_;
  SparseRows pattern_;
  Index all_rows_ = 0;  // This and the next are of the whole sparse matrix.
  Index entry_count_ = 0;
};

/// An array of entries in the workspace.
class EntryArray : public Scratch<double> {
 public:
  explicit EntryArray(const Entries& entries)
      : Scratch(entries.backend(), entries.array_rows(), entries.array_cols()) {}
};

}  // namespace gplvm
