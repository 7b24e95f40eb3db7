// The optimisers' updates of long vectors.
#pragma once

#include "formulas/common.hpp"
#include "formulas/rows.hpp"

namespace gplvm {

inline constexpr Index kMaxHistory = 16;

/// history x n: out = factor * diagonal * (base + sum_i coefficients_i rows_i)
struct AddWeightedRows : ColumnSum {
  ConstView rows;
  const double* base;
  const double* diagonal;  ///< Null for ones.
  double factor;
  double* out;
  double coefficients[kMaxHistory];

  GPLVM_FORMULA double term(Index i, Index j) const { return coefficients[i] * rows(i, j); }
  GPLVM_FORMULA void store(Index j, double total) const {
    out[j] = factor * (diagonal ? diagonal[j] : 1) * (base[j] + total);
  }
};

/// 1 x n: sum_j diagonal_j x_j^2
struct WeightedSquares : RowSum {
  const double* x;
  const double* diagonal;
  double* out;

  GPLVM_FORMULA double term(Index, Index j) const { return diagonal[j] * x[j] * x[j]; }
  GPLVM_FORMULA void store(Index, double total) const { *out = total; }
};

/// A latent's variance over the best one for the curvature of its row's terms.
GPLVM_FORMULA double variance_excess(double d_log_variance) { return 1 - 2 * d_log_variance; }

/// 1 x (N Q). At the optimum a mean's curvature is its posterior precision, and a log variance's
/// is of order one. Where the variance is far too large, both are as many times greater.
struct LatentPreconditioner {
  static constexpr double kHarmlessExcess = 20;
  const double* log_variance;
  const double* d_log_variance;
  double* for_mean;
  double* for_log_variance;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index, Index j) const {
    const double damping = 1 / at_least(variance_excess(d_log_variance[j]) / kHarmlessExcess, 1.0);
    for_mean[j] = exp(log_variance[j]) * damping;
    for_log_variance[j] = damping;
  }
};

/// Keeps each step within `factor` times its length, or `least` if that is more. A latent or an
/// inducing input that is thrown beyond the kernel's reach has no gradient to bring it back.
struct ClipSteps {
  ConstView lengths;
  double factor;
  double least;
  View step;

  GPLVM_FORMULA void operator()(Index i, Index q) const {
    step(i, q) = clip(step(i, q), at_least(factor * lengths(i, q), least));
  }
};

/// 1 x (N Q). Far below its optimum a log variance costs little and has no curvature, so nothing
/// would bring it back. A step aims at most kSlack below the optimum, and climbs out of such a
/// place.
struct LimitVarianceSteps {
  static constexpr double kSlack = 5;
  static constexpr double kMostRise = 2;
  const double* d_log_variance;
  double* step;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index, Index j) const {
    const double excess = at_least(fabs(variance_excess(d_log_variance[j])), 1e-9);
    step[j] = at_most(at_least(step[j], -log(excess) - kSlack), kMostRise);
  }
};

/// M x Q. An inducing input moves more freely along a long lengthscale.
struct InducingPreconditioner {
  const double* log_lengthscale;
  ConstView units;
  double factor;
  View out;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index m, Index q) const {
    out(m, q) = factor * at_most(exp(log_lengthscale[q]), 10 * units(m, q));
  }
};

/// What changes from one SVI step to the next. It lives on the device, so a step can be replayed.
struct SviClock {
  Index position;  ///< In the epoch's order of rows.
  Index step;
  double learning_rate;
  double noise_rate;
  double statistics_rate;
  double latent_rate;
  double sampled_rate;  ///< This and the next replace it where a step rests on samples.
  double spread_rate;
  double bound_total;  ///< Of the steps since the host last looked.
};

/// 1 x batch. An epoch's last batch overlaps the one before, so that all have one size.
struct SelectBatch {
  const SviClock* clock;
  const Index* order;
  Index last_start;
  Index* batch;

  GPLVM_FORMULA void operator()(Index, Index j) const {
    batch[j] = order[at_most(clock->position, last_start) + j];
  }
};

/// 1 x 1
struct AdvanceClock {
  SviClock* clock;
  Index batch_size;
  const double* bound;

  GPLVM_FORMULA void operator()(Index, Index) const {
    clock->position += batch_size;
    clock->step += 1;
    clock->bound_total += *bound;
  }
};

/// 1 x n. The natural-gradient step of q(v): a running average of the statistics, scaled to N rows.
struct AverageStatistics {
  const SviClock* clock;  ///< Null for a full step.
  const double* batch;
  double batch_scale;
  double* average;

  GPLVM_FORMULA void operator()(Index, Index j) const {
    const double target = batch_scale * batch[j];
    average[j] = clock ? average[j] + clock->statistics_rate * (target - average[j]) : target;
  }
};

/// 1 x n. Adam, ascending. The moments start at the first gradient, so they need no correction.
struct AdamStep {
  const SviClock* clock;
  const double* rates;  ///< Each parameter's share of the learning rate.
  const double* gradient;
  double* first_moment;
  double* second_moment;
  double* parameters;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index, Index j) const {
    const double even_share = 1 / static_cast<double>(clock->step + 1);
    first_moment[j] += at_least(even_share, 0.1) * (gradient[j] - first_moment[j]);
    second_moment[j] += at_least(even_share, 0.01) * (gradient[j] * gradient[j] - second_moment[j]);
    parameters[j] +=
        clock->learning_rate * rates[j] * first_moment[j] / (sqrt(second_moment[j]) + 1e-12);
  }
};

/// Indexed like NoiseGradient. Moves each noise variance part of the way to its batch's mean
/// squared error, which is 1 + 2 gradient / entries times as large.
struct NoiseStep : RowSum {
  const SviClock* clock;
  const double* gradient;
  const double* counts;
  double* logarithms;

  GPLVM_FORMULA double term(Index i, Index j) const { return counts[i + j]; }
  GPLVM_FORMULA void store(Index i, double entries) const {
    logarithms[i] +=
        log(at_most(1 + clock->noise_rate * 2 * gradient[i] / at_least(entries, 1.0), 2.0));
  }
};

}  // namespace gplvm
