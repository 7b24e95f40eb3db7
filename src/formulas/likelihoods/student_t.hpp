#pragma once

#include "formulas/likelihoods/terms.hpp"

namespace gplvm {

/// f is the centre, and beta the inverse of the squared scale.
struct StudentT : LikelihoodInputs {
  static constexpr LikelihoodTraits kTraits{"student-t", Link::identity, true};

  GPLVM_FORMULA LogDensity constant() const {
    const double half = degrees_of_freedom / 2;
    return {log_gamma(half + 0.5).value - log_gamma(half).value +
                plain_log(beta / (degrees_of_freedom * std::numbers::pi)) / 2,
            0, 0.5 / beta};
  }
  GPLVM_FORMULA LogDensity at(double f) const {
    const double residual = y - f;
    const double spread = 1 + beta / degrees_of_freedom * residual * residual;
    const double pull = (1 + 1 / degrees_of_freedom) * residual / spread;
    return {-(degrees_of_freedom + 1) / 2 * plain_log(spread), beta * pull, -pull * residual / 2};
  }
  ValueMoments moments(double f) const {
    return {f, degrees_of_freedom / ((degrees_of_freedom - 2) * beta)};
  }
};

}  // namespace gplvm
