#pragma once

#include "formulas/likelihoods/terms.hpp"

namespace gplvm {

/// f is the log rate.
struct Poisson : LikelihoodInputs {
  static constexpr LikelihoodTraits kTraits{"poisson", Link::log, false};

  GPLVM_FORMULA LogDensity constant() const { return {-log_gamma(y + 1).value}; }
  GPLVM_FORMULA LogDensity at(double f) const { return expected(f, 0); }
  GPLVM_FORMULA LogDensity expected(double mean, double variance) const {
    const double rate = plain_exp(at_most(mean + variance / 2, kMostLogRate));
    return {y * mean - rate, y - rate, 0, -rate / 2};
  }
  ValueMoments moments(double f) const {
    const double rate = exp(at_most(f, kMostLogRate));
    return {rate, rate};
  }
};

}  // namespace gplvm
