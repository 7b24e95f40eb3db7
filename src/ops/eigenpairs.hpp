// The largest eigenvalues of a positive semidefinite matrix, with their vectors. A small problem
// is solved whole, and a large one by block Lanczos, which only multiplies by it.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backend/backend.hpp"

namespace gplvm {

struct Eigenpairs {
  std::vector<double> values;  ///< Descending, and not negative.
  Matrix vectors;              ///< One per row. Each one's largest element is positive.
};

struct EigenRequest {
  Index count;
  /// 0 goes on until each residual is under 1e-11 of its eigenvalue or 1e-13 of the largest, and
  /// throws NumericalError if that fails. Otherwise it stops after this many products.
  Index passes = 0;
  std::uint64_t seed = 0;
};

/// out = matrix * in, both size x width. Workers may replace `in` by their leader's.
using SymmetricMap = std::function<void(View in, View out)>;

/// About how many columns the products of a large problem take in all.
Index eigen_columns(const EigenRequest& request);

/// A bound on the values that either function below holds.
double eigen_workspace(Index size, Index count);

Eigenpairs leading_eigenpairs(Backend& backend, Index size, const SymmetricMap& map,
                              const EigenRequest& request);
/// Overwrites the matrix, of which both triangles are read. It always runs to convergence.
Eigenpairs leading_eigenpairs(Backend& backend, View matrix, const EigenRequest& request);

}  // namespace gplvm
