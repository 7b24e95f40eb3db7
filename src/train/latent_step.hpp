#pragma once

#include "model/bound.hpp"

namespace gplvm {

/// Moves rows' latents by a damped Gauss-Newton step, with curvature I + J^T diag(beta) J for the
/// Jacobian J of the predicted mean. A row that is visited only a few times needs steps like this:
/// Adam would move it by about its learning rate per visit.
class LatentStep {
 public:
  /// Reads the bound's current q(v). `rate` is the damping, in the back end's memory.
  LatentStep(Bound& bound, const double* rate, double* parameters);
  void operator()(const LatentChunk& chunk) const;

 private:
  /// An F with F F^T = L^-T (sum_d beta_d m_d m_d^T) L^-1.
  void find_output_map(View out) const;
  /// With many columns, F is a Cholesky factor rather than one column per output.
  bool is_triangular() const {
    return 2 * bound_.layout().columns > bound_.layout().inducing_count;
  }

  Bound& bound_;
  const double* rate_;
  double* parameters_;
  Scratch<> slope_map_;
};

}  // namespace gplvm
