// The principal components of standardised data, for the start of a fit and for gplvm/pca.hpp.
// Holes count as their column's mean.
#pragma once

#include <cstdint>
#include <vector>

#include "model/observations.hpp"
#include "ops/eigenpairs.hpp"

namespace gplvm {

/// The leading eigenpairs of Y^T Y / N, over all workers' rows. That matrix is formed only where it
/// is cheaper than repeated passes over the data. `squares`, if not null, gets its trace.
Eigenpairs find_principal_axes(Backend& backend, const Observations& observations,
                               const EigenRequest& request, double* squares = nullptr);

/// N x axes. `squares`, if not null, gets each complete row's squared length.
Matrix find_scores(Backend& backend, const Observations& observations, const Matrix& axes,
                   std::vector<double>* squares = nullptr);

struct PrincipalComponents {
  std::vector<double> variances;  ///< Descending.
  Matrix scores;                  ///< N x components
  Matrix directions;              ///< components x D
};

/// At most `count` components, from a few passes: as accurate as a start needs.
PrincipalComponents find_principal_components(Backend& backend, const Observations& observations,
                                              Index count, std::uint64_t seed);

}  // namespace gplvm
