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

/// rows x Q
struct ReadLatents {
  ConstView all_means;
  ConstView all_log_variances;
  RowSet rows;
  View mean;
  View variance;
  View divergence;  ///< KL(q(x_nq) || N(0, 1))

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    const double log_variance = all_log_variances(rows[i], q);
    mean(i, q) = all_means(rows[i], q);
    variance(i, q) = exp(log_variance);
    divergence(i, q) = (mean(i, q) * mean(i, q) + variance(i, q) - 1 - log_variance) / 2;
  }
};

/// 1 x (rows x Q). Joins the data term's gradient with the prior's, for means and log variances.
struct LatentGradient {
  const double* mean;
  const double* variance;
  const double* d_mean;
  const double* d_variance;
  double* out_mean;
  double* out_log_variance;

  GPLVM_FORMULA void operator()(Index, Index j) const {
    out_mean[j] = d_mean[j] - mean[j];
    out_log_variance[j] = variance[j] * (d_variance[j] - 0.5) + 0.5;
  }
};

}  // namespace gplvm
