#pragma once

#include <cstdint>
#include <vector>

#include "backend/backend.hpp"
#include "model/observations.hpp"

namespace gplvm {

struct PrincipalComponents {
  std::vector<double> variances;  ///< Descending.
  Matrix scores;                  ///< N x components
  Matrix directions;              ///< components x D
};

/// At most `count` components, by subspace iteration, so that no D x D matrix is formed. Holes
/// count as their column's mean.
PrincipalComponents find_principal_components(Backend& backend, const Observations& observations,
                                              Index count, std::uint64_t seed);

}  // namespace gplvm
