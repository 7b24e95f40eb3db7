// Products over the entries of a sparse matrix. Row-side arrays are rows x K and column-side ones
// columns x K, starting at `first_column`; entries in other columns are passed over. Every sum is
// taken in the entries' order.
#pragma once

#include <variant>

#include "formulas/entries.hpp"

namespace gplvm {

/// out_d += sum_n values_nd rows_n
struct SparseToColumns {
  SparseRows pattern;
  Index first_column;
  ConstView rows;
  const double* values;
  View out;
};

/// out_n = sum_d values_nd columns_d
struct SparseToRows {
  SparseRows pattern;
  Index first_column;
  ConstView columns;
  const double* values;
  View out;
};

/// out_nd = rows_n . columns_d
struct SparseToEntries {
  SparseRows pattern;
  Index first_column;
  ConstView rows;
  ConstView columns;
  double* out;
  bool add;
};

using SparseKernel = std::variant<SparseToColumns, SparseToRows, SparseToEntries>;

}  // namespace gplvm
