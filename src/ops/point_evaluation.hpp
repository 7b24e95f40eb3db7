// The three ways in which a PointChunk is evaluated. Each fills the features and the diagonal when
// it is made.
#pragma once

#include <memory>

#include "formulas/catalogues/kernels.hpp"
#include "ops/point_kernel.hpp"

namespace gplvm {

/// From this many dimensions, distances come from a matrix product, which is several times quicker
/// than differences. The coordinates are centred, so r^2 is off by only eps times its typical size.
inline constexpr Index kLeastDimsForProducts = 48;

struct PointTask {
  Backend& backend;
  KernelView kernel;
  ConstView points;
  View features;
  View diagonal;  ///< 1 x rows
};

class PointEvaluation {
 public:
  virtual ~PointEvaluation() = default;
  virtual void slopes(Index q, View out) const = 0;
  virtual void slope_variance(Index q, View out) const = 0;
  /// `d_diagonal` and `d_points` may be left out. Both gradients are added to.
  virtual void backward(ConstView d_features, ConstView d_diagonal, View d_points,
                        KernelGradient& d_kernel) const = 0;
};

std::unique_ptr<PointEvaluation> evaluate_plain_rbf(const PointTask& task);
std::unique_ptr<PointEvaluation> evaluate_windows(const PointTask& task);
std::unique_ptr<PointEvaluation> evaluate_composed(const PointTask& task);

/// The kernel of a lone rbf, with or without windows, at these inducing inputs.
inline Rbf<const double> as_rbf(const KernelView& kernel, ConstView inducing) {
  const Index dims = kernel.form->dims();
  return {inducing, {kernel.parameters, static_cast<std::size_t>(dims)}, kernel.parameters + dims};
}

/// *out += sum_ij x_ij y_ij / *divisor. Leave out y for ones, and the divisor null for 1.
inline void add_total_product(Backend& backend, ConstView x, ConstView y, const double* divisor,
                              double* out) {
  const Scratch totals(backend, 1, x.rows);
  backend.apply(x.rows, x.cols, SumProducts{{}, x, y, totals.data});
  backend.apply(1, x.rows, SumProducts{{}, totals, {}, out, true, divisor});
}

void window_covariance(Backend& backend, const KernelView& kernel, View out);
void window_covariance_vjp(Backend& backend, const KernelView& kernel, ConstView cotangent,
                           KernelGradient& add_to);

}  // namespace gplvm
