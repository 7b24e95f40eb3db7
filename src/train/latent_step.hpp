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
  void move(const LatentChunk& chunk) const;

  Bound& bound_;
  const double* rate_;
  double* parameters_;
  Scratch<> output_map_;  // F, with F^T F = L^-T (sum_d beta_d m_d m_d^T) L^-1.
};

}  // namespace gplvm
