// The operations as plain loops over the formulas of Titsias and Lawrence (2010). They share
// neither code nor the factorisation of Psi2 with the library.
#pragma once

#include <cmath>

#include "reference/table.hpp"

namespace gplvm::reference {

enum class Kind { kernel, psi, statistics };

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

/// Every output of an operation. The kernel matrix is named "kernel", and its x "mean".
template <class T>
Named<T> evaluate(Kind kind, const Named<T>& in) {
  const Expectations<T> rbf(in);
  if (kind == Kind::kernel) return {{"kernel", rbf.kernel(rbf.mean)}};
  if (kind == Kind::psi) {
    return {{"psi0", Table<T>::filled(rbf.mean.rows, 1, rbf.signal_variance)},
            {"psi1", rbf.psi1()},
            {"psi2", rbf.psi2()}};
  }
  const Table<T>& chol = in.at("chol");
  return {{"a", solve_lower(chol, transposed(solve_lower(chol, rbf.psi2())))},
          {"b", solve_lower(chol, product(transposed(rbf.psi1()), rbf.weighted(in.at("y"))))}};
}

extern template Named<Real> evaluate(Kind, const Named<Real>&);

}  // namespace gplvm::reference
