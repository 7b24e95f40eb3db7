// A damped Gauss-Newton step on each row's latent mean, and a natural-gradient step on its
// variance.
//
// For predicted means F^T Psi1, output r has the slope precision_q (u_rq - mean_q u_r0) along
// dimension q, where u_r0 = sum_m F_mr Psi1_m and u_rq = sum_m F_mr z_mq Psi1_m. So one product
// gives every u, and the Jacobian of Psi1 is never formed. Per-row arrays are feature-major.
#pragma once

#include "formulas/common.hpp"
#include "formulas/entries.hpp"
#include "formulas/packed.hpp"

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

/// M x rows: the derivative of Psi1 along one dimension. With holes every column counts separately,
/// so slopes are found per entry.
struct Psi1Slopes {
  ConstView psi1;
  const double* center;
  const double* precision;
  ConstView inducing;  ///< Just that dimension.
  View out;

  GPLVM_FORMULA void operator()(Index m, Index n) const {
    out(m, n) = psi1(m, n) * precision[n] * (inducing(m, 0) - center[n]);
  }
};

/// (rows x cells) x (D, or sharers of a sparse row): the lower triangle of I + J^T diag(weights) J.
/// The triangle is folded into a rectangle of cells, row p beside row Q - 1 - p.
template <bool Sparse>
struct EntryCurvatures : RowSum {
  SparseRows pattern;
  Index sharers;
  ConstView weights;
  ConstView slopes;  ///< Q arrays of entries, one per row.
  View out;

  static constexpr Index cells(Index dims) { return (dims + 1) * divide_up(dims, 2); }
  struct Cell {
    Index n, p, q;
    bool repeated;  ///< With Q odd, the middle row would stand beside itself.
  };
  GPLVM_FORMULA Cell locate(Index i) const {
    const Index dims = slopes.rows;
    const Index line = i % cells(dims) / (dims + 1);
    const Index place = i % (dims + 1);
    const bool folded = place > line;
    return {i / cells(dims), folded ? dims - 1 - line : line, folded ? place - line - 1 : place,
            folded && 2 * line + 1 == dims};
  }

  struct Line {
    const double* weights;
    const double* left;
    const double* right;
    Index length;
    Index step;

    GPLVM_FORMULA double term(Index, Index j) const {
      if (!Sparse) return weights[j] * left[j] * right[j];
      double total = 0;
      for (Index e = j; e < length; e += step) total += weights[e] * left[e] * right[e];
      return total;
    }
  };
  GPLVM_FORMULA Line for_row(Index i) const {
    const Cell cell = locate(i);
    const Index first = Sparse ? pattern.begin(cell.n) : cell.n * weights.cols;
    return {weights.data + first, slopes.row(cell.p) + first, slopes.row(cell.q) + first,
            Sparse ? pattern.end(cell.n) - first : 0, sharers};
  }

  Index cost() const { return Sparse ? 100 : 1; }
  GPLVM_FORMULA double term(Index i, Index j) const { return for_row(i).term(i, j); }
  GPLVM_FORMULA void store(Index i, double total) const {
    const Cell cell = locate(i);
    if (!cell.repeated)
      out(cell.p * slopes.rows + cell.q, cell.n) = total + (cell.p == cell.q ? 1 : 0);
  }
};

/// M x rows, for one dimension. Samples give no usable curvature, so the predictive variance's
/// share of it is taken to be the weighted posterior variance of the slopes.
struct AddSlopeVariance : ColumnSum {
  ConstView feature_slopes;  ///< Whitened, in the basis of S.
  ConstView shortfalls;      ///< sum_d weight beta_d (1 - s_d), and then -sum_d weight beta_d.
  const double* prior_variance;
  double* diagonal;

  GPLVM_FORMULA double term(Index j, Index n) const {
    return shortfalls(j, n) * feature_slopes(j, n) * feature_slopes(j, n);
  }
  GPLVM_FORMULA void store(Index n, double explained) const {
    diagonal[n] +=
        at_least(-shortfalls(feature_slopes.rows, n) * prior_variance[n] - explained, 0.0);
  }
};

/// Q x rows. Puts the prior in the place of the curvatures' I, and writes the bound's gradient by
/// the means and the precisions at which its gradient by the variances vanishes.
struct AddPriorToSystems {
  ConstView pull;
  ConstView precision;
  ConstView d_mean;
  /// Minus half the true curvature, which also has the predictive variance's share. Without that
  /// share, steps along weak dimensions overshoot. It may be left out.
  ConstView d_variance;
  View curvatures;
  View gradient;
  View best_precision;

  GPLVM_FORMULA void operator()(Index q, Index n) const {
    double& diagonal = curvatures(q * pull.cols + q, n);
    const double guess = diagonal - 1 + precision(n, q);
    best_precision(q, n) = d_variance.given() ? precision(n, q) - 2 * d_variance(n, q) : guess;
    diagonal = at_least(guess, best_precision(q, n));
    gradient(q, n) = d_mean(n, q) - pull(n, q);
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

/// 1 x Q. The linearised model is not to be trusted beyond a fraction of a lengthscale.
struct StepLimits {
  ConstView lengths;  ///< Q x the kernel's parameters: what makes each a length there, or zero.
  const double* parameters;
  double* out;

  GPLVM_FORMULA void operator()(Index, Index q) const {
    double length = 2;
    for (Index j = 0; j < lengths.cols; ++j) {
      if (lengths(q, j) > 0) length = at_most(lengths(q, j) * parameters[j], length);
    }
    out[q] = length / 2;
  }
};

/// rows x Q. A step that is not finite is not taken.
struct MoveLatents {
  RowSet rows;
  ConstView newton_step;
  ConstView best_precision;
  const double* limits;
  const double* rates;
  const double* spread_rates;
  Index rate_step;  ///< 0 when all rows share one.
  double mean_share;
  View all_means;
  View all_log_variances;  ///< Left out under a full covariance.

  Index cost() const { return 50; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    if (!(fabs(newton_step(q, i) + best_precision(q, i)) < HUGE_VAL)) return;
    const double rate = rates[i * rate_step];
    all_means(rows[i], q) += clip(mean_share * rate * newton_step(q, i), limits[q]);
    if (!all_log_variances.given()) return;
    double& log_variance = all_log_variances(rows[i], q);
    const double ratio = exp(log_variance) * best_precision(q, i);
    log_variance -=
        log(at_most(at_least(1 + spread_rates[i * rate_step] * (ratio - 1), 0.3), 10.0));
  }
};

/// Q x rows. The natural-gradient step of full covariances: an average of precisions.
struct MovePrecisions {
  RowSet rows;
  Index dims;
  ConstView curvatures;
  const double* rate;
  View all_precisions;

  Index cost() const { return 2 * dims; }
  GPLVM_FORMULA void operator()(Index p, Index i) const {
    for (Index q = 0; q <= p; ++q) {
      double& precision = all_precisions(rows[i], packed_size(p) + q);
      const double change = curvatures(p * dims + q, i) - precision;
      if (fabs(change) < HUGE_VAL) precision += *rate * change;
    }
  }
};

/// Q x rows. Laplace's approximation, as packed precisions or as log variances.
struct SpreadsOfCurvatures {
  RowSet rows;
  Index dims;
  ConstView curvatures;
  bool full;
  View all_spreads;
  const double* chosen = nullptr;  ///< If given, rows where it is zero are left alone.

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index p, Index i) const {
    if (chosen && chosen[i] == 0) return;
    if (!full) all_spreads(rows[i], p) = -log(curvatures(p * dims + p, i));
    for (Index q = 0; full && q <= p; ++q)
      all_spreads(rows[i], packed_size(p) + q) = curvatures(p * dims + q, i);
  }
};

}  // namespace gplvm
