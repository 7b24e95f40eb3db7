// Exact Gaussian processes. Arguments and results are in host memory; the context says where the
// work is done. A matrix that the device has no room for is refused with InvalidArgument, and one
// that does not factorise is a NumericalError.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gplvm/kernel.hpp"
#include "gplvm/predict.hpp"

namespace gplvm {

/// Each standardised output (y_d - offset_d) / scale_d is a process with this kernel, plus noise.
struct GPLVM_API ExactGp {
  Matrix inputs;   ///< N x Q
  Matrix outputs;  ///< N x D, in their own units.
  Kernel kernel;
  double noise_variance = 0;
  std::vector<double> offset;  ///< D
  std::vector<double> scale;   ///< D

  /// Throws InvalidArgument, naming the member, if shapes disagree or a value is out of range.
  void validate() const;
};

/// Whether a prediction is of a new observation, or of the function under it.
enum class Noise { included, left_out };

/// An ExactGp, factorised. It holds two N x N matrices, and the context must outlive it.
class GPLVM_API ExactPosterior {
 public:
  ExactPosterior(Context& context, const ExactGp& gp);
  ExactPosterior(ExactPosterior&&) noexcept;
  ExactPosterior& operator=(ExactPosterior&&) noexcept;
  ~ExactPosterior();

  /// Total nats, in the outputs' own units.
  double log_marginal_likelihood() const;
  /// Its gradient by the logarithms of the lengthscales, variances, shapes and the noise variance.
  std::vector<double> gradient() const;

  /// points x D, in the outputs' own units. Unlike a variance, a mean costs only N per point.
  Matrix mean(MatrixView<const double> points) const;
  Gaussians predict(MatrixView<const double> points, Noise noise = Noise::included) const;
  /// points x points, for the standardised outputs: output d has scale_d^2 times this.
  Matrix covariance(MatrixView<const double> points, Noise noise = Noise::included) const;
  /// Joint draws, points x (D count): each output's `count` draws stand side by side.
  Matrix sample(MatrixView<const double> points, Index count, std::uint64_t seed = 0,
                Noise noise = Noise::left_out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// points x count: joint draws from a process with mean zero. A list of the kernel's parameters may
/// hold one value for all, or none for the defaults at unit distances.
GPLVM_API Matrix sample_prior(Context& context, const Kernel& kernel,
                              MatrixView<const double> points, Index count, std::uint64_t seed = 0);

}  // namespace gplvm
