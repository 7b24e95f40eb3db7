// A chunk's latents: their moments, their prior's terms, and samples. Arrays of the kernel's inputs
// are rows x (Q + C), with the covariates last; those of the latents alone are rows x Q.
//
// A full covariance is G^T G, for a packed lower-triangular factor G.
#pragma once

#include <cstdint>
#include <numbers>

#include "formulas/optimizers.hpp"
#include "formulas/packed.hpp"

namespace gplvm {

/// Row n's latent is mean_n + sqrt(variance_n) u_n. Each dimension of u is standard normal, or has
/// a banded precision over the rows. Every member may be left out.
struct LatentPrior {
  ConstView mean;
  ConstView variance;
  /// N x (2 reach + 2): a row of that precision, and then its share of the log determinant.
  ConstView band;

  GPLVM_FORMULA double centre(Index n, Index q) const { return mean.given() ? mean(n, q) : 0; }
  GPLVM_FORMULA double deviation(Index n, Index q) const {
    return variance.given() ? sqrt(variance(n, q)) : 1;
  }
};

/// rows x Q
struct ReadLatents {
  ConstView all_means;
  ConstView all_log_variances;  ///< Left out for points.
  RowSet rows;
  View mean;
  View variance;
  View log_spread;  ///< Adds up to the covariance's log determinant.

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    mean(i, q) = all_means(rows[i], q);
    if (!all_log_variances.given()) return;
    log_spread(i, q) = all_log_variances(rows[i], q);
    variance(i, q) = exp(log_spread(i, q));
  }
};

/// 1 x rows. From packed precisions L L^T to G = L^-1.
struct FactorPrecisions {
  ConstView all_precisions;
  RowSet rows;
  Index dims;
  View factor;

  Index cost() const { return dims * dims * (dims + 8); }
  GPLVM_FORMULA void operator()(Index, Index i) const {
    const double* precision = all_precisions.row(rows[i]);
    for (Index p = 0; p < dims; ++p) {
      // With G known above this line, L's line is G times the precision's.
      double* line = factor.row(i) + packed_size(p);
      double pivot = precision[packed_size(p) + p];
      for (Index j = 0; j < p; ++j) {
        double total = 0;
        for (Index k = 0; k <= j; ++k)
          total += factor(i, packed_size(j) + k) * precision[packed_size(p) + k];
        line[j] = total;
        pivot -= total * total;
      }
      line[p] = 1 / sqrt(pivot);
      for (Index k = 0; k < p; ++k) {
        double total = 0;
        for (Index j = k; j < p; ++j) total += line[j] * factor(i, packed_size(j) + k);
        line[k] = -total * line[p];
      }
    }
  }
};

GPLVM_FORMULA double covariance_of_factor(const double* factor, Index dims, Index p, Index q) {
  double total = 0;
  for (Index j = at_least(p, q); j < dims; ++j)
    total += factor[packed_size(j) + p] * factor[packed_size(j) + q];
  return total;
}

/// rows x Q
struct VariancesOfFactors {
  ConstView factor;
  View variance;
  View log_spread;

  Index cost() const { return 24 + log_spread.cols; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    variance(i, q) = covariance_of_factor(factor.row(i), log_spread.cols, q, q);
    log_spread(i, q) = 2 * log(factor(i, packed_size(q) + q));
  }
};

/// rows x Q. Each row's share of the KL term, or for points of minus the log prior.
struct PriorTerms {
  LatentPrior prior;
  ConstView all_means;  ///< Only a band reads them.
  RowSet rows;
  ConstView mean;
  ConstView variance;  ///< Left out for points.
  ConstView log_spread;
  View divergence;
  View pull;       ///< The whole term's gradient by the mean.
  View precision;  ///< Its curvature.

  Index cost() const { return prior.band.given() || prior.variance.given() ? 60 : 2; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    const Index n = rows[i];
    const double deviation = prior.deviation(n, q);
    const double own = (mean(i, q) - prior.centre(n, q)) / deviation;
    double force = own;
    double stiffness = 1;
    double total = prior.variance.given() ? 2 * log(deviation) : 0;
    if (prior.band.given()) {
      const Index reach = prior.band.cols / 2 - 1;
      force = 0;
      for (Index k = at_least<Index>(n - reach, 0); k <= n + reach && k < prior.band.rows; ++k) {
        force += prior.band(n, k - n + reach) * (all_means(k, q) - prior.centre(k, q)) /
                 prior.deviation(k, q);
      }
      stiffness = prior.band(n, reach);
      total -= prior.band(n, 2 * reach + 1);
    }
    pull(i, q) = force / deviation;
    precision(i, q) = stiffness / (deviation * deviation);
    constexpr double kLogTwoPi = 1.8378770664093453;
    total += variance.given() ? variance(i, q) * precision(i, q) - 1 - log_spread(i, q) : kLogTwoPi;
    divergence(i, q) = (own * force + total) / 2;
  }
};

/// rows x Q. Joins the data term's gradient with the prior's, for means and log variances.
struct LatentGradient {
  ConstView variance;  ///< Left out for points.
  ConstView pull;
  ConstView precision;
  ConstView d_mean;
  ConstView d_variance;
  View out_mean;
  View out_log_variance;

  GPLVM_FORMULA void operator()(Index i, Index q) const {
    out_mean(i, q) = d_mean(i, q) - pull(i, q);
    out_log_variance(i, q) =
        variance.given() ? variance(i, q) * (d_variance(i, q) - precision(i, q) / 2) + 0.5 : 0;
  }
};

/// rows x inputs. A draw depends only on the seed, the step and its place, and so not on the device
/// or the chunks.
struct DrawNormals {
  RowSet rows;
  std::uint64_t seed;
  const SviClock* clock;  ///< Null outside training.
  View out;

  Index cost() const { return 100; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    const std::uint64_t stream = scramble(scramble(seed) + (clock ? clock->step + 1 : 0));
    const std::uint64_t bits = scramble(stream + 0x9e3779b97f4a7c15 * (rows[i] * out.cols + q + 1));
    const double radius = -2 * log((static_cast<double>(bits >> 32) + 0.5) * 0x1p-32);
    const double angle = static_cast<double>(bits & 0xffffffff) * 0x1p-31 * std::numbers::pi;
    out(i, q) = sqrt(radius) * cos(angle);
  }
};

/// rows x inputs: out = mean + sign G^T normals.
struct SampleLatents {
  ConstView mean;
  ConstView variance;
  ConstView factor;  ///< For the first `factor_dims` inputs. The others are independent.
  Index factor_dims;
  ConstView normals;
  double sign;
  View out;

  Index cost() const { return 4 + factor_dims; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    double offset = q < factor_dims ? 0 : sqrt(variance(i, q)) * normals(i, q);
    for (Index j = q; j < factor_dims; ++j) offset += factor(i, packed_size(j) + q) * normals(i, j);
    out(i, q) = mean(i, q) + sign * offset;
  }
};

}  // namespace gplvm
