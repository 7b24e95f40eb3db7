// A likelihood other than the Gaussian enters the bound through each entry's site: the slope of
// E log p(y | f) by the mean of f, and the precision -2 d/d variance, which may be negative.
#pragma once

#include "formulas/entries.hpp"
#include "formulas/likelihoods/terms.hpp"

namespace gplvm {

/// The Gauss-Hermite rule of 2 Pairs nodes for a standard normal: its positive half.
template <int Pairs>
struct Hermite;
template <>
struct Hermite<1> {
  double nodes[1] = {1};
  double weights[1] = {0.5};
};
template <>
struct Hermite<4> {
  double nodes[4] = {0.5390798113513751, 1.636519042435108, 2.8024858612875416, 4.1445471861258945};
  double weights[4] = {0.3730122576790773, 0.11723990766175904, 0.009635220120788256,
                       0.00011261453837536762};
};

/// E log p(y | f). The derivatives are those of the rule itself, so they agree with its value.
template <int Pairs, class L>
GPLVM_FORMULA LogDensity expected_log_density(const L& likelihood, double mean, double variance) {
  LogDensity total;
  if constexpr (requires { &L::expected; }) {
    total = likelihood.expected(mean, variance);
  } else {
    constexpr Hermite<Pairs> kRule;
    // The floor keeps rounding out of the difference of slopes.
    const double deviation = sqrt(at_least(variance, 1e-12));
    GPLVM_FORMULA_UNROLL
    for (int i = 0; i < Pairs; ++i) {
      const LogDensity above = likelihood.at(mean + deviation * kRule.nodes[i]);
      const LogDensity below = likelihood.at(mean - deviation * kRule.nodes[i]);
      total.value += kRule.weights[i] * (above.value + below.value);
      total.by_mean += kRule.weights[i] * (above.by_mean + below.by_mean);
      total.by_beta += kRule.weights[i] * (above.by_beta + below.by_beta);
      total.by_variance += kRule.weights[i] * kRule.nodes[i] * (above.by_mean - below.by_mean);
    }
    total.by_variance /= 2 * deviation;
  }
  const LogDensity constant = likelihood.constant();
  total.value += constant.value;
  total.by_beta += constant.by_beta;
  return total;
}

/// What the likelihood sees of a chunk's entries, apart from the Gaussian process.
struct SiteInputs {
  ConstView y;
  ConstView observed;
  const double* beta;
  double degrees_of_freedom;
  const double* column_offsets;
  const double* row_offsets;  ///< Of the chunk's rows.

  template <class L, class At>
  GPLVM_FORMULA L likelihood(At at) const {
    return {{at(y), beta[at.column], degrees_of_freedom}};
  }
  template <class At>
  GPLVM_FORMULA double offset(At at) const {
    return column_offsets[at.column] + row_offsets[at.row];
  }
};

/// Arrays of entries that add up over a row's samples.
struct SiteSums {
  View value;
  View by_beta;
  View precision;  ///< Never negative, so that it can stand for a curvature.
};

/// An entry formula. Replaces one sample's means by its share of the slopes, and its variances by
/// the precisions. Holes get zero.
template <class L>
struct FindSites {
  SiteInputs in;
  View mean;
  View variance;
  double share;
  SiteSums sums;

  Index cost() const { return 60; }
  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    const LogDensity site =
        expected_log_density<4>(in.likelihood<L>(at), at(mean) + in.offset(at), at(variance));
    const double weight = at(in.observed);
    const double precision = -2 * weight * site.by_variance;
    at(mean) = share * weight * site.by_mean;
    at(variance) = precision;
    at(sums.value) += share * weight * site.value;
    at(sums.by_beta) += share * weight * site.by_beta;
    at(sums.precision) += share * at_least(precision, 0.0);
  }
};

/// An entry formula. Replaces means by a cheap guess at their sites' precisions, never negative.
template <class L>
struct GuessPrecisions {
  SiteInputs in;
  View mean;

  Index cost() const { return 10; }
  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    const LogDensity site =
        expected_log_density<1>(in.likelihood<L>(at), at(mean) + in.offset(at), 0);
    at(mean) = at_least(-2 * at(in.observed) * site.by_variance, 0.0);
  }
};

/// An entry formula. Puts counts or bits on a scale that suits distances and networks: Pearson
/// residuals about what the offsets alone predict.
struct PearsonResiduals {
  SiteInputs in;
  Link link;
  View out;

  static GPLVM_FORMULA double inverse(Link link, double f) {
    const double odds = plain_exp(clip(f, kMostLogRate));
    return link == Link::logit ? odds / (1 + odds) : odds;
  }

  Index cost() const { return 8; }
  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    const double expected = inverse(link, in.offset(at));
    // Some overdispersion is assumed, and a rare column's few events must not outweigh the rest.
    at(out) = at(in.observed) *
              clip((at(in.y) - expected) / sqrt(expected + expected * expected / 4), 8.0);
  }
};

// Up to a constant, a Poisson or Bernoulli log density is y f less a normaliser. That ranks the
// candidates for a new row's start, under the negative binomial too.

/// D x candidates: the normaliser, negated.
struct Normalisers {
  Link link;
  const double* column_offsets;
  ConstView f;
  View out;

  Index cost() const { return 12; }
  GPLVM_FORMULA void operator()(Index d, Index c) const {
    const double natural = at_most(column_offsets[d] + f(d, c), kMostLogRate);
    out(d, c) = link == Link::logit ? -softplus(natural).value : -plain_exp(natural);
  }
};

/// candidates x rows, in place. A row's exposure multiplies a Poisson normaliser.
struct ScaleByExposure {
  const double* row_offsets;
  View values;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index c, Index n) const {
    values(c, n) *= plain_exp(at_most(row_offsets[n], kMostLogRate));
  }
};

}  // namespace gplvm
