// Elementary functions in plain arithmetic, which a compiler vectorises where it would not a call.
#pragma once

#include <cstdint>
#include <cstring>
#include <numbers>

#include "formulas/common.hpp"
#include "formulas/exp2.hpp"

namespace gplvm {

template <class To, class From>
GPLVM_FORMULA To same_bits(From from) {
  To to = 0;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline constexpr Exp2Polynomial kPlainExp2 = make_exp2_polynomial<double>(1);

/// exp(x) - offset, for x under 709. An offset of 1 gives a true expm1; see formulas/exp2.hpp.
GPLVM_FORMULA double plain_exp(double x, double offset = 0) {
  constexpr Exp2Polynomial kPolynomial = kPlainExp2;
  constexpr double kRounder = 0x1.8p52 + 1023;  // Leaves the biased exponent in the lowest bits.
  const double power = at_least(x * std::numbers::log2e, -1023.0);
  const double rounded = power + kRounder;
  const double rest = power - (rounded - kRounder);
  const auto scale = same_bits<double>(same_bits<std::uint64_t>(rounded) << 52);
  double polynomial = kPolynomial.coefficients[kPolynomial.degree];
  GPLVM_FORMULA_UNROLL
  for (int n = kPolynomial.degree - 1; n >= 0; --n)
    polynomial = polynomial * rest + kPolynomial.coefficients[n];
  return scale * rest * polynomial + (scale - offset);
}

GPLVM_FORMULA double plain_expm1(double x) { return plain_exp(x, 1); }

/// For a positive normal x, within 4 eps, relative. Infinity and NaN give NaN.
GPLVM_FORMULA double plain_log(double x) {
  // x = 2^k m, with m within a factor sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)).
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  const std::uint64_t moved = same_bits<std::uint64_t>(x) + (kOne - kRootHalf);
  const double k = same_bits<double>(moved >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
  const auto m = same_bits<double>((moved & 0xfffffffffffff) + kRootHalf);
  const double ratio = (m - 1) / (m + 1);
  double series = 2.0 / 19;
  GPLVM_FORMULA_UNROLL
  for (int n = 17; n > 0; n -= 2) series = series * (ratio * ratio) + 2.0 / n;
  return k * std::numbers::ln2 + ratio * series + 0 * x;
}

/// A function's value with its derivative.
struct Sloped {
  double value;
  double slope;
};

/// log(1 + exp(x)), whose slope is the logistic function.
GPLVM_FORMULA Sloped softplus(double x) {
  const double small = plain_exp(-fabs(x));
  return {at_least(x, 0.0) + plain_log(1 + small), (x > 0 ? 1 : small) / (1 + small)};
}

/// For x from 1e-30 to 1e30, within 1e-12 or 20 eps: Stirling's series at x + 8.
GPLVM_FORMULA Sloped log_gamma(double x) {
  Sloped product{1, 0};
  GPLVM_FORMULA_UNROLL
  for (int n = 0; n < 8; ++n)
    product = {product.value * (x + n), product.slope * (x + n) + product.value};
  const double log_z = plain_log(x + 8);
  const double r = 1 / (x + 8);
  const double s = r * r;
  const double series =
      1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s * (1.0 / 1188))));
  const double slope_series =
      1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s * (1.0 / 132))));
  constexpr double kHalfLogTwoPi = 0.91893853320467274;
  return {(x + 7.5) * log_z - (x + 8) + kHalfLogTwoPi + r * series - plain_log(product.value),
          log_z - r / 2 - s * slope_series - product.slope / product.value};
}

}  // namespace gplvm
