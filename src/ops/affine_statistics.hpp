// What linear, bias and white terms add to an RBF kernel's whitened statistics; see
// formulas/affine.hpp. With U = sum_n E u u^T, C = sum_n E r u^T and V = sum_n E u y_n^T,
//
//   A += L^-1 (C Phi^T + Phi C^T + Phi U Phi^T) L^-T,      b += L^-1 Phi V.
#pragma once

#include <vector>

#include "formulas/affine.hpp"
#include "ops/statistics.hpp"

namespace gplvm {

/// How a sum of linear, bias and white terms and at most one rbf is gathered; none for other forms.
std::vector<GatherLink> list_gather_links(const KernelForm& form);

/// One pass over the rows. It holds workspace.
class AffineStatistics {
 public:
  AffineStatistics(Backend& backend, const KernelView& kernel, MatrixView<const GatherLink> links,
                   ConstView whitener, Index columns);

  /// The RBF term, which the chunks are to be made with. Without one, its variance is zero.
  Rbf<const double> rbf() const;
  /// Call before the chunks, if gradients are wanted. Every row's Psi0 has the same cotangent.
  void set_cotangents(const Statistics<const double>& d_out, const double* d_psi0);

  /// Writes the whole kernel's Psi0 for each row. If `out` is not null, adds to its gradients,
  /// whose kernel is rbf().
  void add(const StatisticsChunk& chunk, double* psi0, ChunkGradients<double>* out);
  void add_to(const Statistics<double>& out) const;
  /// Adds the gradient by the whole kernel, given what the chunks gave for rbf().
  void finish_gradient(const KernelGradient& d_rbf, KernelGradient& d_kernel) const;

 private:
  void whiten_cross(View out) const;

  Backend& backend_;
  KernelView kernel_;
  MatrixView<const GatherLink> links_;
  ConstView whitener_;
  Index dims_;
  Scratch<> storage_;
  Gathered<const double> gathered_;
  Scratch<> features_;    // L^-1 Phi
  Scratch<> cross_sums_;  // Psi1 times AffineRows::cross
  Scratch<> second_moment_;
  Scratch<> projection_;
  Scratch<> d_a_doubled_;
  Scratch<> d_cross_sums_;
  Scratch<> d_second_moment_;
  Scratch<> d_projection_;
  ConstView d_b_;
  const double* d_psi0_ = nullptr;
};

}  // namespace gplvm
