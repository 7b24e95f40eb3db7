#pragma once

#include "formulas/profiles/profile.hpp"

namespace gplvm {

struct GaussianProfile {
  static constexpr std::string_view kName = "rbf";
  static constexpr bool kHasShape = false;
  static constexpr bool kHasCusp = false;
  static constexpr double kCurvature = 1;

  GPLVM_FORMULA static ProfilePoint at(double squared, double) {
    const double value = plain_exp(-squared / 2);
    return {value, value};
  }
};

}  // namespace gplvm
