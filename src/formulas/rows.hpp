// Formulas that move between the whole data set and a chunk of its rows.
#pragma once

#include "formulas/common.hpp"

namespace gplvm {

/// Consecutive rows, or consecutive entries of a list of rows in the back end's memory.
struct RowSet {
  Index first = 0;
  Index count = 0;
  const Index* list = nullptr;

  GPLVM_FORMULA Index operator[](Index i) const { return list ? list[first + i] : first + i; }
  RowSet part(Index offset, Index length) const { return {first + offset, length, list}; }
  bool operator==(const RowSet&) const = default;
};

/// rows x D. Converts and standardises.
template <class T>
struct ReadObservations {
  MatrixView<const T> data;
  RowSet rows;
  const double* offset;
  const double* inverse_scale;
  View out;

  ReadObservations for_row(Index i) const {
    return {data, {rows[i] - i, rows.count}, offset, inverse_scale, out};
  }
  GPLVM_FORMULA double value(Index i, Index d) const {
    return (static_cast<double>(data(rows[i], d)) - offset[d]) * inverse_scale[d];
  }
  GPLVM_FORMULA void operator()(Index i, Index d) const { out(i, d) = value(i, d); }
};

}  // namespace gplvm
