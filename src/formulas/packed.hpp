// Symmetric M x M matrices packed as P values, and each row's terms of the weighted statistics.
//
// A row has 2 P terms: w w^T for w = L^-1 h, and then h h^T * expm1(-t). They are the two parts of
// ops/statistics.hpp, kept apart so that the second can be whitened after it is summed.
#pragma once

#include <cstdint>

#include "formulas/common.hpp"
#include "formulas/elementary.hpp"

namespace gplvm {

constexpr Index packed_size(Index size) { return size * (size + 1) / 2; }
constexpr Index packed_index(Index i, Index j) {
  return i >= j ? packed_size(i) + j : packed_size(j) + i;
}

/// The two indices of each packed value.
struct PairIndices {
  std::int32_t* first;
  std::int32_t* second;

  GPLVM_FORMULA double product(ConstView rows, Index p, Index n) const {
    return rows(first[p], n) * rows(second[p], n);
  }
};

/// M x M
struct ListPairs {
  ConstView inducing;
  PairIndices pairs;
  View squares;  ///< P x Q: (z_mq - z_kq)^2

  Index cost() const { return inducing.cols; }
  GPLVM_FORMULA void operator()(Index m, Index k) const {
    if (k > m) return;
    const Index p = packed_index(m, k);
    pairs.first[p] = static_cast<std::int32_t>(m);
    pairs.second[p] = static_cast<std::int32_t>(k);
    for (Index q = 0; q < inducing.cols; ++q) {
      squares(p, q) = (inducing(m, q) - inducing(k, q)) * (inducing(m, q) - inducing(k, q));
    }
  }
};

/// P x rows. `remainder` holds -t beforehand.
struct FinishRowTerms {
  PairIndices pairs;
  ConstView whitened;
  ConstView features;
  View outer;
  View remainder;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index p, Index n) const {
    outer(p, n) = pairs.product(whitened, p, n);
    remainder(p, n) = pairs.product(features, p, n) * plain_expm1(remainder(p, n));
  }
};

/// P x rows. Points have no remainder.
struct AddPointTerms {
  PairIndices pairs;
  ConstView whitened;
  double share;
  View outer;

  GPLVM_FORMULA void operator()(Index p, Index n) const {
    outer(p, n) += share * pairs.product(whitened, p, n);
  }
};

/// P x rows. `decay` holds -t beforehand, and then the gradient by -t.
struct RowTermGradients {
  PairIndices pairs;
  ConstView features;
  ConstView d_remainder;
  View by_log_features;
  View decay;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index p, Index n) const {
    const double weight = d_remainder(p, n) * pairs.product(features, p, n);
    const double share = weight * plain_expm1(decay(p, n));
    by_log_features(p, n) = share;
    decay(p, n) = share + weight;
  }
};

/// M x rows. Collects what each inducing input gets from its pairs.
struct CollectPairGradients : LaneMap {
  ConstView whitened;
  ConstView d_outer;
  ConstView by_log_features;
  View d_whitened;
  View d_log_features;

  Index cost() const { return whitened.rows; }
  template <class V>
  GPLVM_FORMULA void run(Index m, Index n) const {
    V d_own = lanes<V>(d_outer(packed_index(m, m), n)) * lanes<V>(whitened(m, n));
    V d_log{};
    for (Index k = 0; k < whitened.rows; ++k) {
      d_own += lanes<V>(d_outer(packed_index(m, k), n)) * lanes<V>(whitened(k, n));
      d_log += lanes<V>(by_log_features(packed_index(m, k), n));
    }
    lanes<V>(d_whitened(m, n)) = d_own;
    lanes<V>(d_log_features(m, n)) = d_log;
  }
};

/// M x Q
struct InducingFromSquares {
  ConstView inducing;
  ConstView d_squares;
  View d_inducing;

  Index cost() const { return 2 * inducing.rows; }
  GPLVM_FORMULA void operator()(Index m, Index q) const {
    double total = 0;
    for (Index k = 0; k < inducing.rows; ++k)
      total += d_squares(packed_index(m, k), q) * (inducing(m, q) - inducing(k, q));
    d_inducing(m, q) += 2 * total;
  }
};

// Unpacked matrices stand side by side, M x (count M), so that one product transforms them all.
// The index space is (count M) x M.

/// Unpacks diagonal * I + factors_g * packed_g, with its off-diagonal values scaled.
struct Unpack {
  ConstView packed;
  View wide;
  double off_diagonal = 1;
  const double* factors = nullptr;
  double diagonal = 0;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index line, Index j) const {
    const Index g = line / wide.rows;
    const Index i = line % wide.rows;
    const double value = packed(g, packed_index(i, j)) * (factors ? factors[g] : 1);
    wide(i, g * wide.rows + j) = i == j ? value + diagonal : value * off_diagonal;
  }
};

struct TransposeEach {
  ConstView in;
  View out;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index line, Index j) const {
    const Index i = line % in.rows;
    out(i, line - i + j) = in(j, line);
  }
};

/// packed = base + the lower triangles, with their off-diagonal values scaled.
struct PackLower {
  ConstView wide;
  View packed;
  double off_diagonal = 1;
  ConstView base = {};

  GPLVM_FORMULA void operator()(Index line, Index j) const {
    const Index g = line / wide.rows;
    const Index i = line % wide.rows;
    if (j > i) return;
    const Index p = packed_size(i) + j;
    packed(g, p) =
        wide(i, g * wide.rows + j) * (i == j ? 1 : off_diagonal) + (base.given() ? base(g, p) : 0);
  }
};

/// The coefficient of a packed value of a row's whitened Psi2 in E f^2 - sigma^2: S + m m^T - I.
GPLVM_FORMULA double second_moment_coefficient(const PairIndices& pairs, Index p,
                                               const double* mean, double covariance) {
  const double value = covariance + mean[pairs.first[p]] * mean[pairs.second[p]];
  return pairs.first[p] == pairs.second[p] ? value - 1 : 2 * value;
}

/// columns x P
struct SecondMomentCoefficients {
  PairIndices pairs;
  ConstView mean;
  ConstView covariance;
  View out;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index d, Index p) const {
    out(d, p) = second_moment_coefficient(pairs, p, mean.row(d), covariance(d, p));
  }
};

/// D x M: out_d = base_d + factor * factors_d * matrix_g x_d, for g = matrix_of[d] (or d if null).
struct PackedTimesVector {
  ConstView matrices;
  const Index* matrix_of;
  ConstView x;
  View out;
  const double* factors = nullptr;
  double factor = 1;
  ConstView base = {};

  Index cost() const { return 2 * x.cols; }
  GPLVM_FORMULA void operator()(Index d, Index i) const {
    const double* matrix = matrices.row(matrix_of ? matrix_of[d] : d);
    double total = 0;
    for (Index j = 0; j < x.cols; ++j) total += matrix[packed_index(i, j)] * x(d, j);
    out(d, i) = factor * total * (factors ? factors[d] : 1) + (base.given() ? base(d, i) : 0);
  }
};

/// count x P, in place: from a symmetric gradient to that of the packed values.
struct CountOffDiagonalsTwice {
  PairIndices pairs;
  View packed;

  GPLVM_FORMULA void operator()(Index g, Index p) const {
    packed(g, p) *= pairs.first[p] == pairs.second[p] ? 1 : 2;
  }
};

/// count x P
struct PackDiagonals {
  PairIndices pairs;
  ConstView diagonals;
  View out;

  GPLVM_FORMULA void operator()(Index g, Index p) const {
    out(g, p) = pairs.first[p] == pairs.second[p] ? diagonals(g, pairs.first[p]) : 0;
  }
};

}  // namespace gplvm
