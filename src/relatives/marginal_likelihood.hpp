// The exact log marginal likelihood of D outputs that share a kernel and a noise. With
// K + noise I = L L^T and a = L^-T L^-1 Y,
//
//   value = -|L^-1 Y|^2 / 2 - D log det L - N D log(2 pi) / 2
//   d value / d K = (a a^T - D L^-T L^-1) / 2.
//
// That cotangent is formed a tile of its lower triangle at a time, and goes straight into the
// kernel's fused backward pass. So L and its inverse are the only N x N arrays.
#pragma once

#include "relatives/kernel_matrix.hpp"

namespace gplvm {

inline constexpr std::string_view kUseInducingInputs =
    "use inducing inputs, with the method collapsed or svi";

/// (y - offset) / scale, in the back end's memory.
struct StandardizedOutputs : Buffer<double> {
  StandardizedOutputs(Backend& backend, ConstView y, const std::vector<double>& offset,
                      const std::vector<double>& scale);

  double log_jacobian = 0;  ///< Puts a log density in the units of y.
};

class MarginalLikelihood {
 public:
  /// Throws InvalidArgument if the device has no room for it.
  static void require_fits(const Backend& backend, Index rows, Index columns);

  /// `outputs` is N x D, in the back end's memory, and must outlive this.
  MarginalLikelihood(Backend& backend, ConstView outputs);

  /// The kernel's inducing inputs are the N inputs. NaN if the matrix does not factorise.
  double evaluate(const KernelView& kernel, double noise_variance);
  /// After evaluate. Adds to `d_kernel`, and gives the gradient by the logarithms of the kernel's
  /// parameters and of `free_noise`, a part of the noise variance.
  std::vector<double> log_gradient(const KernelView& kernel, const std::vector<double>& parameters,
                                   double free_noise, KernelGradient& d_kernel) const;

  ConstView whitener() const { return whitener_.view(); }  ///< L^-1
  ConstView weights() const { return weights_; }           ///< a, transposed: D x N

 private:
  Backend& backend_;
  ConstView outputs_;
  SquareBuffer factor_;
  SquareBuffer whitener_;
  Buffer<> weights_;
};

}  // namespace gplvm
