// Any kernel, evaluated at points. Nothing here uploads, waits or allocates outside the workspace,
// so all of it can be part of a recorded step.
#pragma once

#include <memory>

#include "ops/kernel_form.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {

/// In the back end's memory. The parameters are the values themselves, not their logarithms.
struct KernelView {
  const KernelForm* form;
  ConstView inducing;
  const double* parameters;
};

/// out (M x M) = k(Z, Z), without jitter.
void inducing_covariance(Backend& backend, const KernelView& kernel, View out);
/// The cotangent need not be symmetric.
void inducing_covariance_vjp(Backend& backend, const KernelView& kernel, ConstView cotangent,
                             KernelGradient& add_to);

class PointEvaluation;

/// At most Backend::chunk_rows rows. It holds workspace, so lifetimes must nest.
class PointChunk {
 public:
  /// `points` is rows x dims, and must outlive this.
  PointChunk(Backend& backend, const KernelView& kernel, ConstView points);
  ~PointChunk();

  /// k(Z, x): M x rows, a feature-major RowArray.
  ConstView features() const { return values_.row_range(0, values_.rows - 1); }
  /// k(x, x) per row.
  const double* diagonal() const { return values_.row(values_.rows - 1); }
  /// d features / d x_q: M x rows.
  void slopes(Index q, View out) const;
  /// Per row, the prior variance of df/dx_q. White terms are left out, and matern12, which has no
  /// slope, counts as matern32.
  void slope_variance(Index q, double* out) const;
  /// `d_features` is a RowArray, and `d_diagonal` may be null. `d_points` is replaced, or added to
  /// if `add` is set, and may be left out. `d_kernel` is added to.
  void backward(ConstView d_features, const double* d_diagonal, View d_points, bool add,
                KernelGradient& d_kernel) const;

 private:
  Backend& backend_;
  RowArray<> values_;
  std::unique_ptr<const PointEvaluation> evaluation_;
};

}  // namespace gplvm
