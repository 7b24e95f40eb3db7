#pragma once

#include "formulas/likelihoods/terms.hpp"

namespace gplvm {

/// f is the log odds of a 1.
struct Bernoulli : LikelihoodInputs {
  static constexpr LikelihoodTraits kTraits{"bernoulli", Link::logit, false};

  GPLVM_FORMULA LogDensity constant() const { return {}; }
  GPLVM_FORMULA LogDensity at(double f) const {
    const Sloped normaliser = softplus(f);
    return {y * f - normaliser.value, y - normaliser.slope};
  }
  ValueMoments moments(double f) const {
    const double chance = softplus(f).slope;
    return {chance, chance * (1 - chance)};
  }
};

}  // namespace gplvm
