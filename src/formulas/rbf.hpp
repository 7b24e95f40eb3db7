// The RBF kernel's expectations in terms of the back ends' Gaussian features and pair sums, with
// the chain rule back. For a row with mean mu and variance s, and a power p of 1 or 2,
//
//   precision_q = 1 / (p s_q + l_q^2)
//   amplitude   = sigma^2 prod_q (l_q^2 precision_q)^(1 / 2p)
//   rate_q      = s_q precision_q / (2 l_q^2)
//
// Power 1 gives Psi1, or the kernel itself when s = 0. Power 2 gives the h of
// Psi2_mk = h_m h_k exp(-sum_q rate_q (z_mq - z_kq)^2).
#pragma once

#include "formulas/common.hpp"

namespace gplvm {

template <class T>
struct RbfRows {
  MatrixView<const T> mean;
  MatrixView<const T> variance;  ///< Not given for points.
  const T* lengthscale;
  const T* signal_variance;
  T power;
  // Outputs, Q x padded rows or one per padded row. Padding repeats the last row with weight zero.
  MatrixView<T> center;
  MatrixView<T> precision;
  MatrixView<T> rate;  ///< Only for power 2.
  T* amplitude;
  T* weight;
};

/// Q x padded rows
template <class T>
struct RbfPrecisions {
  RbfRows<T> rows;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index q, Index n) const {
    const Index row = at_most(n, rows.mean.rows - 1);
    const T variance = rows.variance.given() ? rows.variance(row, q) : T{0};
    const T squared_length = rows.lengthscale[q] * rows.lengthscale[q];
    const T precision = 1 / (rows.power * variance + squared_length);
    rows.center(q, n) = rows.mean(row, q);
    rows.precision(q, n) = precision;
    if (rows.rate.given()) rows.rate(q, n) = variance * precision * (T{0.5} / squared_length);
  }
};

/// 1 x padded rows, after RbfPrecisions.
template <class T>
struct RbfAmplitudes {
  RbfRows<T> rows;
  const T* weights;  ///< Null for ones.

  Index cost() const { return 20 + 2 * rows.mean.cols; }
  GPLVM_FORMULA void operator()(Index, Index n) const {
    double shrinkage = 1;  // Each factor is at most 1, and a double has room for their product.
    if (rows.variance.given()) {
      for (Index q = 0; q < rows.mean.cols; ++q) {
        shrinkage *= rows.lengthscale[q] * rows.lengthscale[q] * rows.precision(q, n);
      }
      shrinkage = sqrt(shrinkage);
      if (rows.power == 2) shrinkage = sqrt(shrinkage);
    }
    rows.amplitude[n] = static_cast<T>(*rows.signal_variance * shrinkage);
    rows.weight[n] = n >= rows.mean.rows ? T{0} : weights ? weights[n] : T{1};
  }
};

/// With g = feature * its cotangent, sums over the inducing inputs of g, g (mu - z), g (mu - z)^2.
template <class T>
struct FeatureMoments {
  T* zeroth;
  MatrixView<T> first;
  MatrixView<T> second;
};

/// Q x rows. Gives the rows' gradients and adds up the lengthscales'.
template <class T>
struct RbfChainRule : WritesTransposed {
  RbfRows<T> rows;
  FeatureMoments<T> moments;
  MatrixView<const T> d_rate;  ///< Only for power 2.
  bool add;                    ///< Add to the rows' gradients rather than replace them.
  MatrixView<T> d_mean;
  MatrixView<T> d_variance;
  double* d_lengthscale;

  Index cost() const { return 6; }
  GPLVM_FORMULA double term(Index q, Index n) const {
    const T length = rows.lengthscale[q];
    const T inverse_length = 1 / length;
    const T precision = rows.precision(q, n);
    const T weight = rows.weight[n];
    const T spread = precision * precision * moments.second(q, n);
    const T mass = precision * moments.zeroth[n];

    d_mean(n, q) = (add ? d_mean(n, q) : T{0}) - weight * precision * moments.first(q, n);
    T by_length = length * spread;
    if (rows.variance.given()) {
      T by_variance = rows.power * spread - mass;
      by_length += mass * rows.variance(n, q) * inverse_length;
      if (d_rate.given()) {
        by_variance += d_rate(q, n) * precision * precision;
        by_length -= 2 * d_rate(q, n) * rows.rate(q, n) * (inverse_length + length * precision);
      }
      d_variance(n, q) = (add ? d_variance(n, q) : T{0}) + weight * by_variance / 2;
    }
    return weight * by_length;
  }
  GPLVM_FORMULA void store(Index q, double total) const { d_lengthscale[q] += total; }
};

/// 1 x rows. A row's term is of degree `power` in its features and linear in its weight.
template <class T>
struct RbfAmplitudeChainRule : RowSum {
  RbfRows<T> rows;
  const T* zeroth_moment;
  bool add;
  T* d_weights;  ///< May be null.
  double* d_signal_variance;

  GPLVM_FORMULA double term(Index, Index n) const {
    if (d_weights) d_weights[n] = (add ? d_weights[n] : T{0}) + zeroth_moment[n] / rows.power;
    return rows.weight[n] * zeroth_moment[n];
  }
  GPLVM_FORMULA void store(Index, double total) const {
    *d_signal_variance += total / *rows.signal_variance;
  }
};

}  // namespace gplvm
