// A stationary kernel is a profile: a function of the squared distance r^2, in lengthscales, that
// is 1 at zero. A profile has
//
//   kName       its name in a kernel's form;
//   kHasShape   whether it has a positive parameter of its own;
//   kHasCusp    whether it has a corner at zero, where it would magnify rounding in r^2;
//   kCurvature  its slope at zero, which is the variance of df/dx for a lengthscale of 1;
//   at(r^2, shape).
//
// Listing it in formulas/catalogues/kernels.hpp makes it available everywhere.
#pragma once

#include <string_view>

#include "formulas/elementary.hpp"

namespace gplvm {

struct ProfilePoint {
  double value;
  double slope;  ///< -2 d value / d r^2
  double by_shape = 0;
};

}  // namespace gplvm
