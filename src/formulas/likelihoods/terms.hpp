// What a likelihood provides. It is a struct made from one entry's LikelihoodInputs, with
//
//   constant()      the part of log p(y | f) that does not depend on f;
//   at(f)           the rest, which is integrated by quadrature unless it also has
//   expected(m, v)  that integral over f ~ N(m, v) in closed form;
//   moments(f)      the mean and variance of y;
//   kTraits         what the host needs to know.
#pragma once

#include <string_view>

#include "formulas/elementary.hpp"

namespace gplvm {

struct LikelihoodInputs {
  double y;
  double beta;  ///< The inverse of the column's learned noise.
  double degrees_of_freedom;
};

/// Part of a log density, with its derivatives.
struct LogDensity {
  double value = 0;
  double by_mean = 0;
  double by_beta = 0;
  double by_variance = 0;  ///< Of an expectation only.
};

struct ValueMoments {
  double mean;
  double variance;
};

enum class Link { identity, logit, log };

struct LikelihoodTraits {
  std::string_view name;
  Link link;  ///< It also says which values are allowed: any, 0 and 1, or counts.
  bool has_noise;
};

/// Keeps exp(f) and its square finite.
inline constexpr double kMostLogRate = 300;

}  // namespace gplvm
