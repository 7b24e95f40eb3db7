// Dual numbers: forward differentiation that is exact up to rounding.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "reference/table.hpp"

namespace gplvm::reference {

/// A value with its derivatives along `Count` directions.
template <std::size_t Count>
struct Dual {
  Real value = 0;
  std::array<Real, Count> slope{};

  Dual() = default;
  Dual(Real constant) : value(constant) {}  // NOLINT(google-explicit-constructor)
  static Dual variable(Real at, std::size_t direction) {
    Dual result(at);
    result.slope[direction] = 1;
    return result;
  }

  /// f(a, b), given its value and its two partial derivatives.
  static Dual chain(Real f, Real by_a, const Dual& a, Real by_b, const Dual& b) {
    Dual result(f);
    for (std::size_t i = 0; i < Count; ++i) result.slope[i] = by_a * a.slope[i] + by_b * b.slope[i];
    return result;
  }

  friend Dual operator+(const Dual& a, const Dual& b) {
    return chain(a.value + b.value, 1, a, 1, b);
  }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return chain(a.value - b.value, 1, a, -1, b);
  }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return chain(a.value * b.value, b.value, a, a.value, b);
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    return chain(a.value / b.value, 1 / b.value, a, -a.value / (b.value * b.value), b);
  }
  friend Dual operator-(const Dual& a) { return Dual() - a; }
  friend Dual exp(const Dual& a) { return chain(std::exp(a.value), std::exp(a.value), a, 0, a); }
  friend Dual log(const Dual& a) { return chain(std::log(a.value), 1 / a.value, a, 0, a); }
  bool operator==(const Dual&) const = default;
};

}  // namespace gplvm::reference
