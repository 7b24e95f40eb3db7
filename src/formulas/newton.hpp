// A damped Gauss-Newton step on each row's latent mean, and a natural-gradient step on its
// variance. Per-row arrays are feature-major; a "stacked" one has Q blocks of `pitch` rows per line.
#pragma once

#include "backend/fused_kernels.hpp"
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

/// (M Q) x pitch: the derivative of Psi1 by the mean, stacked.
struct Psi1Jacobian {
  FeatureInputs<double> in;
  ConstView psi1;
  Index pitch;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index n) const {
    const Index m = i / in.inducing.cols;
    const Index q = i % in.inducing.cols;
    out(m, q * pitch + n) = psi1(m, n) * in.precision(q, n) * (in.inducing(m, q) - in.center(q, n));
  }
};

/// (Q Q) x pitch: the lower triangle of I + T^T T for a stacked T.
struct RowCurvatures : LaneMap {
  ConstView slopes;
  Index dims;
  Index pitch;
  View out;

  Index cost() const { return 1 + slopes.rows / 8; }
  template <class V>
  GPLVM_FORMULA void run(Index i, Index n) const {
    const Index p = i / dims;
    const Index q = i % dims;
    if (q > p) return;
    V total = V{} + (p == q ? 1.0 : 0.0);
    for (Index r = 0; r < slopes.rows; ++r) {
      total += lanes<V>(slopes(r, p * pitch + n)) * lanes<V>(slopes(r, q * pitch + n));
    }
    lanes<V>(out(i, n)) = total;
  }
};

/// Q x pitch: the bound's gradient by the means, feature-major.
struct MeanGradients {
  ConstView mean;
  ConstView d_mean;
  View out;

  GPLVM_FORMULA void operator()(Index q, Index n) const {
    const Index row = at_most(n, mean.rows - 1);
    out(q, n) = d_mean(row, q) - mean(row, q);
  }
};

/// 1 x pitch. Solves each row's system in place through L D L^T, which needs no square root.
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
