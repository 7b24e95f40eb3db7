// A multivariate Gaussian with mean zero, in long double.
#pragma once

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "reference/table.hpp"

namespace gplvm::reference {

/// Vectors are functions of an index.
class Gaussian {
 public:
  template <class Covariance>
  Gaussian(Index size, Covariance covariance) : factor_(size) {
    for (Index i = 0; i < size; ++i) {
      std::vector<Real> row = whiten([&](Index j) { return covariance(i, j); }, i);
      row.push_back(std::sqrt(covariance(i, i) - dot(row, row)));
      factor_[i] = row;
    }
  }

  /// a^T covariance^-1 b
  template <class A, class B>
  double inner(A a, B b) const {
    return static_cast<double>(dot(whiten(a, std::ssize(factor_)), whiten(b, std::ssize(factor_))));
  }

  template <class Vector>
  Real log_density(Vector x) const {
    const std::vector<Real> whitened = whiten(x, std::ssize(factor_));
    Real total = -dot(whitened, whitened) / 2;
    for (const auto& row : factor_) {
      total -= std::log(std::sqrt(2 * std::numbers::pi_v<Real>) * row.back());
    }
    return total;
  }

 private:
  static Real dot(const std::vector<Real>& a, const std::vector<Real>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), Real{0});
  }
  template <class Vector>
  std::vector<Real> whiten(Vector x, Index count) const {
    std::vector<Real> done;
    for (Index i = 0; i < count; ++i)
      done.push_back((x(i) - dot(done, factor_[i])) / factor_[i][i]);
    return done;
  }

  std::vector<std::vector<Real>> factor_;
};

}  // namespace gplvm::reference
