// Constants of the exponential in the hot loops. With x = k + j / TableSize + r and
// s = 2^k 2^(j / TableSize),
//
//   2^x - offset = (s - offset) + s r p(r),    p(r) ~ (2^r - 1) / r.
//
// Near zero s is exactly 1, so offset = 1 gives a true expm1. For x <= 0 the error of 2^x is under
// 2 eps, relative, and that of 2^x - 1 under 20 eps.
#pragma once

#include <limits>
#include <numbers>

namespace gplvm {

inline constexpr int kMaxExp2Table = 16;

struct Exp2Table {
  double values[kMaxExp2Table];
};

/// 2^(j / 16)
constexpr Exp2Table make_exp2_table() {
  Exp2Table table{};
  for (int j = 0; j < kMaxExp2Table; ++j) {
    long double sum = 1;
    for (int n = 24; n > 0; --n) {
      sum = 1 + sum * std::numbers::ln2_v<long double> * j / (kMaxExp2Table * n);
    }
    table.values[j] = static_cast<double>(sum);
  }
  return table;
}

struct Exp2Polynomial {
  static constexpr int kTerms = 16;
  int degree;
  double coefficients[kTerms];
};

/// p for |r| <= 1 / (2 table_size): the Taylor series, with its highest terms folded into the lower
/// ones through Chebyshev polynomials for as long as the error stays under 3 eps.
template <class T>
constexpr Exp2Polynomial make_exp2_polynomial(int table_size) {
  constexpr int kTerms = Exp2Polynomial::kTerms;
  const double radius = 0.5 / table_size;

  // Monic Chebyshev polynomials on [-radius, radius].
  double chebyshev[kTerms][kTerms] = {{1}, {0, 1}};
  double peak[kTerms] = {1, radius};
  for (int n = 2; n < kTerms; ++n) {
    const double factor = radius * radius / (n == 2 ? 2 : 4);
    for (int i = 0; i <= n; ++i) {
      chebyshev[n][i] = (i > 0 ? chebyshev[n - 1][i - 1] : 0) - factor * chebyshev[n - 2][i];
    }
    peak[n] = peak[n - 1] * radius / 2;
  }

  Exp2Polynomial p{kTerms - 1, {std::numbers::ln2}};
  for (int n = 1; n < kTerms; ++n) {
    p.coefficients[n] = p.coefficients[n - 1] * std::numbers::ln2 / (n + 1);
  }
  const double allowed = 3 * std::numeric_limits<T>::epsilon() * std::numbers::ln2;
  for (; p.coefficients[p.degree] * peak[p.degree] < allowed; --p.degree) {
    const double top = p.coefficients[p.degree];
    for (int i = 0; i <= p.degree; ++i) p.coefficients[i] -= top * chebyshev[p.degree][i];
  }
  return p;
}

}  // namespace gplvm
