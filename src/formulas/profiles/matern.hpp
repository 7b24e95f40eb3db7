#pragma once

#include "formulas/profiles/profile.hpp"

namespace gplvm {

struct Matern12Profile {
  static constexpr std::string_view kName = "matern12";
  static constexpr bool kHasShape = false;
  static constexpr bool kHasCusp = true;
  static constexpr double kCurvature = 3;  // Its paths have no slope; Matern 3/2's stands in.

  GPLVM_FORMULA static ProfilePoint at(double squared, double) {
    const double r = sqrt(squared);
    const double value = plain_exp(-r);
    return {value, r == 0 ? 0 : value / r};  // At the cusp, the mean of the two sides.
  }
};

struct Matern32Profile {
  static constexpr std::string_view kName = "matern32";
  static constexpr bool kHasShape = false;
  static constexpr bool kHasCusp = false;
  static constexpr double kCurvature = 3;

  GPLVM_FORMULA static ProfilePoint at(double squared, double) {
    const double s = sqrt(3 * squared);
    const double decay = plain_exp(-s);
    return {(1 + s) * decay, kCurvature * decay};
  }
};

struct Matern52Profile {
  static constexpr std::string_view kName = "matern52";
  static constexpr bool kHasShape = false;
  static constexpr bool kHasCusp = false;
  static constexpr double kCurvature = 5.0 / 3;

  GPLVM_FORMULA static ProfilePoint at(double squared, double) {
    const double s = sqrt(5 * squared);
    const double decay = plain_exp(-s);
    return {(1 + s + kCurvature * squared) * decay, kCurvature * (1 + s) * decay};
  }
};

}  // namespace gplvm
