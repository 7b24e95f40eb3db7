#pragma once

#include "formulas/likelihoods/terms.hpp"

namespace gplvm {

/// f is the log mean, and the variance is mean + mean^2 / beta.
struct NegativeBinomial : LikelihoodInputs {
  static constexpr LikelihoodTraits kTraits{"negative-binomial", Link::log, true};

  GPLVM_FORMULA LogDensity constant() const {
    const Sloped both = log_gamma(y + beta);
    const Sloped own = log_gamma(beta);
    return {both.value - own.value - log_gamma(y + 1).value, 0, both.slope - own.slope};
  }
  GPLVM_FORMULA LogDensity at(double f) const {
    const double log_odds = f - plain_log(beta);
    const Sloped normaliser = softplus(log_odds);
    const double slope = y - (y + beta) * normaliser.slope;
    return {y * log_odds - (y + beta) * normaliser.value, slope,
            -normaliser.value - slope * (1 / beta)};
  }
  ValueMoments moments(double f) const {
    const double mean = exp(at_most(f, kMostLogRate));
    return {mean, mean + mean * mean / beta};
  }
};

}  // namespace gplvm
