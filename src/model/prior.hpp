#pragma once

#include "formulas/catalogues/bounds.hpp"
#include "model/parameters.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {

/// The globals as the operations want them: the kernel, the noises and L^-1 for K = L L^T.
class Prior {
 public:
  Prior(Backend& backend, const ParameterLayout& layout, double jitter);

  /// The inducing inputs stay in `globals`, the start of a flat parameter vector.
  void set(const double* globals);
  /// Adds what the kernel gets through L, from the X of StatisticsVjp::whitening_cotangent, and
  /// writes the gradient by the globals other than the noises.
  void finish_gradient(ConstView x, RbfGradientSum& d_kernel, double* d_globals) const;

  Rbf<const double> kernel() const;
  ConstView whitener() const { return whitener_; }
  /// One noise precision per column.
  const double* beta() const { return hyperparameters_.data + layout_.dims + 1; }

 private:
  Backend& backend_;
  ParameterLayout layout_;
  double jitter_;
  const double* globals_ = nullptr;
  Buffer<> hyperparameters_;  // Lengthscales, signal variance, betas.
  Buffer<> covariance_;       // k(Z, Z), without the jitter.
  Buffer<> whitener_;
};

}  // namespace gplvm
