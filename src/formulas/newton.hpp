// A damped Gauss-Newton step on each row's latent mean, and a natural-gradient step on its
// variance.
//
// For predicted means F^T Psi1, output r has the slope precision_q (u_rq - mean_q u_r0) along
// dimension q, where u_r0 = sum_m F_mr Psi1_m and u_rq = sum_m F_mr z_mq Psi1_m. So one product
// gives every u, and the Jacobian of Psi1 is never formed. Per-row arrays are feature-major.
#pragma once

#include "formulas/common.hpp"
#include "formulas/rows.hpp"

namespace gplvm {

/// out = in diag(sqrt(factors))
struct ScaleColumnsByRoot {
  ConstView in;
  const double* factors;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const { out(i, j) = in(i, j) * sqrt(factors[j]); }
};

/// (outputs (Q + 1)) x M: for each output, its line F_mr z_mq for each q and then F_mr itself.
struct SlopeMap {
  ConstView output_map;
  ConstView inducing;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index m) const {
    const Index q = i % (inducing.cols + 1);
    out(i, m) = output_map(m, i / (inducing.cols + 1)) * (q < inducing.cols ? inducing(m, q) : 1);
  }
};

/// (Q ceil(Q / 4)) x rows: the lower triangle of I + J^T J, four entries at a time.
struct RowCurvatures : LaneMap {
  static constexpr int kWidth = 4;
  ConstView center;
  ConstView precision;
  ConstView sums;  ///< The u above.
  View out;

  Index cost() const { return 2 + sums.rows / (2 * center.rows); }
  template <class V>
  GPLVM_FORMULA void run(Index i, Index n) const {
    const Index dims = center.rows;
    const Index p = i % dims;
    const Index first = i / dims * kWidth;
    if (first > p) return;
    V totals[kWidth] = {};
    for (Index line = 0; line < sums.rows; line += dims + 1) {
      const V level = lanes<V>(sums(line + dims, n));
      const V own = lanes<V>(sums(line + p, n)) - lanes<V>(center(p, n)) * level;
      for (int k = 0; k < kWidth; ++k) {
        const Index q = at_most(first + k, p);
        totals[k] += own * (lanes<V>(sums(line + q, n)) - lanes<V>(center(q, n)) * level);
      }
    }
    for (int k = 0; k < kWidth; ++k) {
      const Index q = at_most(first + k, p);
      lanes<V>(out(p * dims + q, n)) =
          totals[k] * lanes<V>(precision(p, n)) * lanes<V>(precision(q, n)) + (p == q ? 1.0 : 0.0);
    }
  }
};

/// Q x rows: the bound's gradient by the means, feature-major.
struct MeanGradients {
  ConstView mean;
  ConstView d_mean;
  View out;

  GPLVM_FORMULA void operator()(Index q, Index n) const {
    const Index row = at_most(n, mean.rows - 1);
    out(q, n) = d_mean(row, q) - mean(row, q);
  }
};

/// 1 x rows. Solves each row's system in place through L D L^T, which needs no square root.
struct SolveRows : LaneMap {
  View matrices;
  View vectors;

  Index cost() const { return vectors.rows * vectors.rows * (vectors.rows + 12) / 16; }
  template <class V>
  GPLVM_FORMULA void run(Index, Index n) const {
    const Index dims = vectors.rows;
    for (Index p = 0; p < dims; ++p) {
      const V inverse_pivot = 1.0 / lanes<V>(matrices(p * dims + p, n));
      lanes<V>(matrices(p * dims + p, n)) = inverse_pivot;
      for (Index i = p + 1; i < dims; ++i) {
        const V factor = lanes<V>(matrices(i * dims + p, n)) * inverse_pivot;
        lanes<V>(vectors(i, n)) -= factor * lanes<V>(vectors(p, n));
        for (Index j = p + 1; j <= i; ++j) {
          lanes<V>(matrices(i * dims + j, n)) -= factor * lanes<V>(matrices(j * dims + p, n));
        }
      }
    }
    for (Index p = dims - 1; p >= 0; --p) {
      V value = lanes<V>(vectors(p, n));
      for (Index i = p + 1; i < dims; ++i) {
        value -= lanes<V>(matrices(i * dims + p, n)) * lanes<V>(vectors(i, n));
      }
      lanes<V>(vectors(p, n)) = value * lanes<V>(matrices(p * dims + p, n));
    }
  }
};

/// rows x Q. A step that is not finite is not taken.
struct MoveLatents {
  RowSet rows;
  ConstView newton_step;
  ConstView variance;
  ConstView d_variance;
  const double* lengthscale;
  const double* rate;
  View all_means;
  View all_log_variances;

  Index cost() const { return 30; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    // The linearised model is not to be trusted beyond a fraction of a lengthscale.
    const double shift = clip(*rate * newton_step(q, i), at_most(lengthscale[q], 2.0) / 2);
    // The best precision is the prior's plus the data term's curvature, which is -2 d_variance.
    const double ratio = variance(i, q) * (1 - 2 * d_variance(i, q));
    const double change = log(at_most(at_least(1 + *rate * (ratio - 1), 0.5), 10.0));
    if (!(fabs(newton_step(q, i) + ratio) < HUGE_VAL)) return;
    all_means(rows[i], q) += shift;
    all_log_variances(rows[i], q) -= change;
  }
};

}  // namespace gplvm
