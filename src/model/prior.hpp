#pragma once

#include "formulas/catalogues/bounds.hpp"
#include "model/parameters.hpp"
#include "ops/statistics.hpp"

namespace gplvm {

/// The globals as the operations want them: the kernel, the noises and L^-1 for K = L L^T.
class Prior {
 public:
  Prior(Backend& backend, const ParameterLayout& layout, double jitter);

  /// `globals` is the start of a flat parameter vector.
  void set(const double* globals);
  /// Adds what the kernel gets through L, from the X of StatisticsVjp::whitening_cotangent, and
  /// writes the gradient by the inducing inputs and the kernel.
  void finish_gradient(ConstView x, KernelGradient& d_kernel, double* d_globals) const;

  /// For points, or for diagonal Gaussians under a plain RBF kernel.
  StatisticsChunk chunk(const Latents<const double>& latents, ConstView y = {}) const;

  const ParameterLayout& layout() const { return layout_; }
  KernelView kernel() const { return {&layout_.kernel, inducing_, values_.data}; }
  ConstView whitener() const { return whitener_; }
  /// One inverse noise per column.
  const double* beta() const { return values_.data + layout_.kernel.parameter_count(); }
  /// Writes how far a latent may move along each dimension in one step.
  void find_step_limits(double* out) const;

 private:
  Backend& backend_;
  ParameterLayout layout_;
  double jitter_;
  Buffer<> inducing_;  // A copy, because the flat vector may be in pinned memory, which is slow.
  Buffer<> values_;    // The kernel's parameters, and the betas.
  Buffer<> lengths_;
  Buffer<> whitener_;
};

}  // namespace gplvm
