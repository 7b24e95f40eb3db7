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
  MatrixView<T> rate;
  T* amplitude;
  T* weight;
};

/// Q x padded rows
template <class T>
struct RbfPrecisions : LaneMap {
  RbfRows<T> rows;

  Index cost() const { return 3; }
  template <class V>
  GPLVM_FORMULA void run(Index q, Index n) const {
    const V variance = rows.variance.given() ? column<V>(rows.variance, q, n) : V{};
    const double squared_length = static_cast<double>(rows.lengthscale[q]) * rows.lengthscale[q];
    const V precision = 1 / (static_cast<double>(rows.power) * variance + squared_length);
    set_lanes(rows.center(q, n), column<V>(rows.mean, q, n));
    set_lanes(rows.precision(q, n), precision);
    set_lanes(rows.rate(q, n), variance * precision * (0.5 / squared_length));
  }
  template <class V>
  static GPLVM_FORMULA V column(MatrixView<const T> array, Index q, Index n) {
    return lanes_of<V>([&](Index k) { return array(at_most(n + k, array.rows - 1), q); });
  }
};

/// 1 x padded rows, after RbfPrecisions.
template <class T>
struct RbfAmplitudes : LaneMap {
  RbfRows<T> rows;
  const T* weights;  ///< Null for ones.

  Index cost() const { return 16 + rows.mean.cols; }
  template <class V>
  GPLVM_FORMULA void run(Index, Index n) const {
    V shrinkage = V{} + 1;  // Each factor is at most 1, and a double has room for their product.
    if (rows.variance.given()) {
      for (Index q = 0; q < rows.mean.cols; ++q) {
        const T* precisions = &rows.precision(q, n);
        shrinkage *= static_cast<double>(rows.lengthscale[q] * rows.lengthscale[q]) *
                     lanes_of<V>([&](Index k) { return precisions[k]; });
      }
      shrinkage = square_roots(shrinkage);
      if (rows.power == 2) shrinkage = square_roots(shrinkage);
    }
    set_lanes(rows.amplitude[n], static_cast<double>(*rows.signal_variance) * shrinkage);
    set_lanes(rows.weight[n], lanes_of<V>([&](Index k) {
                return n + k >= rows.mean.rows ? T{0} : weights ? weights[n + k] : T{1};
              }));
  }
  template <class V>
  static GPLVM_FORMULA V square_roots(V values) {
    return lanes_of<V>([&](Index k) { return sqrt(reinterpret_cast<const double*>(&values)[k]); });
  }
};

/// With g = feature * its cotangent, sums over the inducing inputs of g, g (mu - z), g (mu - z)^2.
template <class T>
struct FeatureMoments {
  T* zeroth;
  MatrixView<T> first;
  MatrixView<T> second;
};

/// Q x rows. Turns the first and second moments into the gradients of the rows' means and
/// variances, and adds up the lengthscales'.
template <class T>
struct RbfChainRule : RowSum {
  RbfRows<T> rows;
  FeatureMoments<T> moments;
  MatrixView<const T> d_rate;  ///< Only for power 2.
  double* d_lengthscale;

  Index cost() const { return 3; }
  GPLVM_FORMULA double term(Index q, Index n) const {
    const T length = rows.lengthscale[q];
    const T precision = rows.precision(q, n);
    const T rate = rows.rate(q, n);
    const T weight = rows.weight[n];
    const T spread = precision * precision * moments.second(q, n);
    T by_variance = rows.power * spread - precision * moments.zeroth[n];
    T by_length = length * (spread + 2 * rate * moments.zeroth[n]);
    if (d_rate.given()) {
      by_variance += d_rate(q, n) * precision * precision;
      by_length -= 2 * d_rate(q, n) * rate * (1 / length + length * precision);
    }
    moments.first(q, n) *= -weight * precision;
    moments.second(q, n) = weight * by_variance / 2;
    return weight * by_length;
  }
  GPLVM_FORMULA void store(Index q, double total) const { d_lengthscale[q] += total; }
};

/// Q x rows
template <class T>
struct RbfRowGradients : LaneMap {
  FeatureMoments<T> gradients;  ///< As RbfChainRule leaves them.
  bool add;                     ///< Add to the rows' gradients rather than replace them.
  MatrixView<T> d_mean;
  MatrixView<T> d_variance;  ///< Not given for points.

  Index cost() const { return 3; }
  template <class V>
  GPLVM_FORMULA void run(Index q, Index n) const {
    const Index count = at_most<Index>(sizeof(V) / sizeof(double), d_mean.rows - n);
    write(&gradients.first(q, n), &d_mean(n, q), d_mean.stride, count);
    if (d_variance.given())
      write(&gradients.second(q, n), &d_variance(n, q), d_variance.stride, count);
  }
  GPLVM_FORMULA void write(const T* from, T* to, Index stride, Index count) const {
    for (Index k = 0; k < count; ++k) to[k * stride] = add ? to[k * stride] + from[k] : from[k];
  }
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
