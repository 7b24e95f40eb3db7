#pragma once

#include "formulas/profiles/profile.hpp"

namespace gplvm {

/// (1 + r^2 / 2 alpha)^-alpha
struct RationalQuadraticProfile {
  static constexpr std::string_view kName = "rq";
  static constexpr bool kHasShape = true;
  static constexpr bool kHasCusp = false;
  static constexpr double kCurvature = 1;

  GPLVM_FORMULA static ProfilePoint at(double squared, double alpha) {
    const double excess = squared * (0.5 / alpha);
    const double base = 1 + excess;
    // The second part restores what rounding took from a small excess, as with a large alpha.
    const double logarithm = plain_log(base) + (excess - (base - 1)) / base;
    const double value = plain_exp(-alpha * logarithm);
    const double slope = value / base;
    return {value, slope, slope * excess - value * logarithm};
  }
};

}  // namespace gplvm
