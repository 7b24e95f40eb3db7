// The operations as plain loops over the formulas of Titsias and Lawrence (2010). They share
// neither code nor the factorisation of Psi2 with the library.
#pragma once

#include <cmath>
#include <numbers>

#include "reference/table.hpp"

namespace gplvm::reference {

enum class Kind { kernel, psi, statistics, weighted, predict };

// Each statistic is a product over latent dimensions. These are the logarithms of its factors, for
// mean mu, variance s, inducing coordinates z and z2, and lengthscale l.

/// `order` is 1 for Psi1 and 2 for Psi2.
template <class T>
T log_normaliser(int order, const T& s, const T& l) {
  using std::log;
  return -log(T(order) * s / (l * l) + T(1)) / T(2);
}

template <class T>
T psi1_exponent(const T& mu, const T& s, const T& z, const T& l) {
  const T gap = mu - z;
  return -gap * gap / (T(2) * (l * l + s));
}

template <class T>
T psi2_exponent(const T& mu, const T& s, const T& z, const T& z2, const T& l) {
  const T apart = z - z2;
  const T gap = mu - (z + z2) * T(0.5);
  const T l2 = l * l;
  return -(apart * apart / (T(4) * l2) + gap * gap / (l2 + s + s));
}

/// The named table, or one filled with what leaving it out means.
template <class T>
Table<T> given_or(const Named<T>& in, const char* name, Index rows, Index cols, T value) {
  return in.contains(name) ? in.at(name) : Table<T>::filled(rows, cols, value);
}

/// The RBF kernel's expectations under the latents.
template <class T>
struct Expectations {
  Table<T> mean, variance, weights, inducing, lengthscale;
  T signal_variance;

  explicit Expectations(const Named<T>& in)
      : mean(in.at("mean")),
        variance(given_or(in, "variance", mean.rows, mean.cols, T(0))),
        weights(given_or(in, "weights", mean.rows, 1, T(1))),
        inducing(in.at("inducing")),
        lengthscale(in.at("lengthscale")),
        signal_variance(in.at("signal_variance")(0)) {}

  /// k(x, Z)
  Table<T> kernel(const Table<T>& x) const {
    using std::exp;
    auto result = Table<T>::filled(x.rows, inducing.rows);
    for (Index n = 0; n < x.rows; ++n) {
      for (Index m = 0; m < inducing.rows; ++m) {
        T squares = 0;
        for (Index q = 0; q < x.cols; ++q) {
          const T scaled = (x(n, q) - inducing(m, q)) / lengthscale(q);
          squares = squares + scaled * scaled;
        }
        result(n, m) = signal_variance * exp(-squares / T(2));
      }
    }
    return result;
  }

  T row_log_normaliser(int order, Index n) const {
    T sum = 0;
    for (Index q = 0; q < mean.cols; ++q) {
      sum = sum + log_normaliser(order, variance(n, q), lengthscale(q));
    }
    return sum;
  }

  Table<T> psi1() const {
    using std::exp;
    auto result = Table<T>::filled(mean.rows, inducing.rows);
    for (Index n = 0; n < mean.rows; ++n) {
      const T normaliser = row_log_normaliser(1, n);
      for (Index m = 0; m < inducing.rows; ++m) {
        T sum = normaliser;
        for (Index q = 0; q < mean.cols; ++q) {
          sum = sum + psi1_exponent(mean(n, q), variance(n, q), inducing(m, q), lengthscale(q));
        }
        result(n, m) = signal_variance * exp(sum);
      }
    }
    return result;
  }

  /// Entry (m, k) of row n's Psi2, given row_log_normaliser(2, n).
  T psi2_entry(Index n, Index m, Index k, T sum) const {
    using std::exp;
    for (Index q = 0; q < mean.cols; ++q) {
      sum = sum + psi2_exponent(mean(n, q), variance(n, q), inducing(m, q), inducing(k, q),
                                lengthscale(q));
    }
    return signal_variance * signal_variance * exp(sum);
  }

  /// sum_n weights_n Psi2_n
  Table<T> psi2() const {
    auto result = Table<T>::filled(inducing.rows, inducing.rows);
    for (Index n = 0; n < mean.rows; ++n) {
      const T normaliser = row_log_normaliser(2, n);
      for (Index m = 0; m < inducing.rows; ++m) {
        for (Index k = 0; k <= m; ++k) {
          result(k, m) = result(m, k) = result(m, k) + weights(n) * psi2_entry(n, m, k, normaliser);
        }
      }
    }
    return result;
  }

  /// Row n of `rows` times weights_n.
  Table<T> weighted(const Table<T>& rows) const {
    auto result = Table<T>::filled(rows.rows, rows.cols);
    for (Index n = 0; n < rows.rows; ++n) add_row(result, n, weights(n), rows, n);
    return result;
  }
};

template <class T>
Named<T> statistics(const Named<T>& in) {
  const Expectations<T> rbf(in);
  const Table<T>& chol = in.at("chol");
  return {{"a", solve_lower(chol, transposed(solve_lower(chol, rbf.psi2())))},
          {"b", solve_lower(chol, product(transposed(rbf.psi1()), rbf.weighted(in.at("y"))))}};
}

/// The arguments of statistics() with the latents, kernel and chol of `in`.
template <class T>
Named<T> with_data(const Named<T>& in, const Table<T>& y, const Table<T>& weights) {
  Named<T> result = {{"y", y}, {"weights", weights}};
  for (const char* name :
       {"mean", "variance", "inducing", "lengthscale", "signal_variance", "chol"}) {
    if (in.contains(name)) result[name] = in.at(name);
  }
  return result;
}

/// Those for column d alone, where `in` has a weight per entry.
template <class T>
Named<T> with_column(const Named<T>& in, Index d) {
  return with_data(in, column_of(in.at("y"), d), column_of(in.at("weights"), d));
}

/// Row n's whitened Psi2 and Psi1. Whitening before any sum keeps L^-1 from magnifying its errors.
template <class T>
Named<T> row_statistics(const Named<T>& in, Index n) {
  Named<T> one_row = {{"y", Table<T>::filled(1, 1, T(1))}};
  for (const auto& [name, table] : in) {
    if (name == "mean" || name == "variance") one_row[name] = row_of(table, n);
  }
  for (const char* name : {"inducing", "lengthscale", "signal_variance", "chol"}) {
    one_row[name] = in.at(name);
  }
  return statistics(one_row);
}

template <class T>
Named<T> weighted_statistics(const Named<T>& in) {
  const Table<T>&y = in.at("y"), &weights = in.at("weights");
  const Index m = in.at("chol").rows;
  auto a = Table<T>::filled(y.cols, m * (m + 1) / 2), b = Table<T>::filled(y.cols, m);
  for (Index n = 0; n < y.rows; ++n) {
    const Named<T> row = row_statistics(in, n);
    const Table<T> row_a = packed(row.at("a")), row_b = transposed(row.at("b"));
    for (Index d = 0; d < y.cols; ++d) {
      add_row(a, d, weights(n, d), row_a, 0);
      add_row(b, d, weights(n, d) * y(n, d), row_b, 0);
    }
  }
  return {{"a", a}, {"b", b}};
}

/// E v_d v_d^T - I. With it, E f_nd^2 = psi0 + tr(A_n excess).
template <class T>
Table<T> excess_moment(const Named<T>& in, Index d) {
  const Table<T> mean = row_of(in.at("values_mean"), d);
  Table<T> excess =
      plus(unpacked(in.at("values_covariance"), d, mean.cols), product(transposed(mean), mean));
  for (Index m = 0; m < mean.cols; ++m) excess(m, m) = excess(m, m) - T(1);
  return excess;
}

template <class T>
Named<T> predictive_moments(const Named<T>& in) {
  const Table<T>& values = in.at("values_mean");
  auto mean = Table<T>::filled(in.at("mean").rows, values.rows), variance = mean;
  for (Index n = 0; n < mean.rows; ++n) {
    const Named<T> row = row_statistics(in, n);
    for (Index d = 0; d < mean.cols; ++d) {
      mean(n, d) = dot(row.at("b"), row_of(values, d));
      variance(n, d) = in.at("signal_variance")(0) + dot(row.at("a"), excess_moment(in, d)) -
                       mean(n, d) * mean(n, d);
    }
  }
  return {{"out_mean", mean}, {"out_variance", variance}};
}

/// E log N(y | f, 1 / weight) for f with the given moments.
template <class T>
T expected_log_likelihood(const T& y, const T& weight, const T& mean, const T& variance) {
  using std::log;
  const T gap = y - mean;
  return (log(weight / T(2 * std::numbers::pi_v<Real>)) - weight * (gap * gap + variance)) / T(2);
}

/// Every output of an operation. The kernel matrix is named "kernel", and its x "mean". In a
/// prediction, "values_" and "out_" tell the other means and variances from the latents'.
template <class T>
Named<T> evaluate(Kind kind, const Named<T>& in) {
  if (kind == Kind::statistics) return statistics(in);
  if (kind == Kind::weighted) return weighted_statistics(in);
  if (kind == Kind::predict) return predictive_moments(in);
  const Expectations<T> rbf(in);
  if (kind == Kind::kernel) return {{"kernel", rbf.kernel(rbf.mean)}};
  return {{"psi0", Table<T>::filled(rbf.mean.rows, 1, rbf.signal_variance)},
          {"psi1", rbf.psi1()},
          {"psi2", rbf.psi2()}};
}

extern template Named<Real> evaluate(Kind, const Named<Real>&);

}  // namespace gplvm::reference
