#pragma once

#include <array>
#include <vector>

#include "gplvm/model.hpp"
#include "model/encoder_layout.hpp"
#include "ops/kernel_form.hpp"

namespace gplvm {

/// Where each free parameter sits in one flat vector, or its gradient in another. The globals come
/// first: the inducing inputs, the logarithms of the kernel's parameters, an encoder's weights, and
/// the logarithms of the noises' excess over their floor. Then come the rows' means and spreads.
struct ParameterLayout {
  Index rows;
  Index columns;
  Index dims;  ///< Of the latents, without the covariates.
  Index inducing_count;
  Index noise_count;
  Latent latent;
  KernelForm kernel;
  EncoderLayout encoder;

  Index inputs() const { return kernel.dims(); }
  Index first_lengthscale() const { return inducing_count * kernel.inducing_width(); }
  Index signal_variance() const { return first_lengthscale() + kernel.lengthscale_count(); }
  Index first_weight() const { return first_lengthscale() + kernel.parameter_count(); }
  Index first_noise() const { return first_weight() + encoder.size(); }
  Index global_count() const { return first_noise() + noise_count; }
  Index mean_width() const { return latent == Latent::encoder ? 0 : dims; }
  Index spread_width() const { return latent == Latent::full ? packed_size(dims) : mean_width(); }
  Index size() const { return global_count() + rows * (mean_width() + spread_width()); }

  template <class T>
  MatrixView<T> inducing(T* flat) const {
    return {flat, inducing_count, kernel.inducing_width()};
  }
  template <class T>
  MatrixView<T> means(T* flat) const {
    return {flat + global_count(), rows, mean_width()};
  }
  /// Log variances, or packed precisions under a full covariance. A point's are no part of the
  /// bound: they say how sharply it is placed, which scales the optimiser's steps.
  template <class T>
  MatrixView<T> spreads(T* flat) const {
    return {flat + global_count() + rows * mean_width(), rows, spread_width()};
  }
  /// All that follows the globals: the arrays with one row for each row of the data.
  template <class T>
  std::array<MatrixView<T>, 2> row_arrays(T* flat) const {
    return {means(flat), spreads(flat)};
  }
};

/// What a point's spread is taken to be until it is known, and where other spreads start.
inline constexpr double kStartingVariance = 0.03;

ParameterLayout layout_of(const Model& model);
std::vector<double> flatten_globals(const Model& model);
/// A full covariance is reduced to its diagonal.
std::vector<double> flatten(const Model& model);
/// Replaces the globals of a model of the same shape.
void unflatten_globals(const double* flat, Model& model);

}  // namespace gplvm
