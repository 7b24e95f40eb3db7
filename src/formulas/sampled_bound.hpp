// The bound with sampled latents and S_d = U^T diag(s_d) U, s_dj = 1 / (1 + beta_d a_dj). Here a_d
// is the diagonal of U A_d U^T, and features and means are held in the basis U.
#pragma once

#include "formulas/bound.hpp"
#include "formulas/entries.hpp"
#include "formulas/optimizers.hpp"

namespace gplvm {

/// An entry formula. Turns one sample's predictions into its share of weight * residual, and adds
/// its share of weight * residual^2 to `squares`.
struct SampleResiduals {
  ConstView y;
  ConstView weights;
  View prediction;
  View squares;
  double share;
  bool add;

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    const double residual = at(y) - at(prediction);
    const double slope = share * at(weights) * residual;
    at(prediction) = slope;
    at(squares) = slope * residual + (add ? at(squares) : 0);
  }
};

struct DiagonalSpectrum {
  ConstView a;
  const double* beta;

  GPLVM_FORMULA double operator()(Index d, Index j) const { return 1 / (1 + beta[d] * a(d, j)); }
};

/// D x M. What the pass needs of q(v), and each column's KL term.
struct PrepareColumns : RowSum {
  DiagonalSpectrum spectrum;
  ConstView mean;
  View weighted_mean;       ///< beta_d m_d
  View weighted_shortfall;  ///< D x (M + 1): beta_d (1 - s_d), and then -beta_d.
  double* divergence;

  Index cost() const { return 24; }
  GPLVM_FORMULA double term(Index d, Index j) const {
    const double s = spectrum(d, j);
    weighted_mean(d, j) = spectrum.beta[d] * mean(d, j);
    weighted_shortfall(d, j) = spectrum.beta[d] * (1 - s);
    return mean(d, j) * mean(d, j) + s - 1 - plain_log(s);
  }
  GPLVM_FORMULA void store(Index d, double total) const {
    divergence[d] = total / 2;
    weighted_shortfall(d, mean.cols) = -spectrum.beta[d];
  }
};

/// D x M: error_d
struct SampledErrors : RowSum {
  DiagonalSpectrum spectrum;
  ConstView batch_a;
  PlainErrors plain;
  double* out;

  GPLVM_FORMULA double term(Index d, Index j) const { return (spectrum(d, j) - 1) * batch_a(d, j); }
  GPLVM_FORMULA void store(Index d, double total) const { out[d] = plain(d) + total; }
};

/// D x M. Turns sum_n weight residual w into the direction S_d * gradient, and gives its slope.
struct MeanDirections : RowSum {
  DiagonalSpectrum spectrum;
  ConstView mean;
  double batch_scale;
  View direction;
  double* slope;

  Index cost() const { return 4; }
  GPLVM_FORMULA double term(Index d, Index j) const {
    const double gradient = batch_scale * spectrum.beta[d] * direction(d, j) - mean(d, j);
    direction(d, j) = spectrum(d, j) * gradient;
    return direction(d, j) * gradient;
  }
  GPLVM_FORMULA void store(Index d, double total) const { slope[d] = total; }
};

/// An entry formula. From a step's change in f to weight * change^2 and, in place, change^8.
struct StepPowers {
  ConstView weights;
  ConstView observed;
  View change;
  View curvature;

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    const double square = at(change) * at(change);
    at(change) = at(observed) * (square * square) * (square * square);
    at(curvature) = at(weights) * square;
  }
};

/// D x M. S_d is only a guess at the inverse curvature, and a poor one for a column with unusual
/// holes, so a step never goes past the batch's own optimum along its direction.
struct MoveColumnMeans {
  ConstView direction;
  const double* slope;
  const double* squared_norms;
  const double* data_curvature;  ///< sum_n weight (w . direction)^2
  /// sum_n (w . direction)^8, which bounds the largest change in f. Null if the term is quadratic.
  const double* eighth_powers;
  const double* beta;
  double batch_scale;
  const SviClock* clock;  ///< Null for a full step.
  View mean;

  GPLVM_FORMULA void operator()(Index d, Index j) const {
    const double curvature = squared_norms[d] + batch_scale * beta[d] * data_curvature[d];
    double best = curvature > 0 ? slope[d] / curvature : 0;
    constexpr double kTrustedChange = 2;
    if (eighth_powers) best = at_most(best, kTrustedChange / sqrt(sqrt(sqrt(eighth_powers[d]))));
    mean(d, j) += at_most(best, clock ? clock->statistics_rate : 1) * direction(d, j);
  }
};

}  // namespace gplvm
