#pragma once

#include <array>
#include <vector>

#include "formulas/common.hpp"
#include "gplvm/model.hpp"

namespace gplvm {

/// Where each free parameter sits in one flat vector, or its gradient in another. The globals come
/// first: inducing inputs, then the logarithms of the lengthscales, the signal variance and the
/// noises' excess over their floor. Then come the latent means and the latent log variances.
struct ParameterLayout {
  Index rows;
  Index columns;
  Index dims;
  Index inducing_count;
  Index noise_count;

  Index first_lengthscale() const { return inducing_count * dims; }
  Index signal_variance() const { return first_lengthscale() + dims; }
  Index first_noise() const { return signal_variance() + 1; }
  Index global_count() const { return first_noise() + noise_count; }
  Index size() const { return global_count() + 2 * rows * dims; }

  template <class T>
  MatrixView<T> inducing(T* flat) const {
    return {flat, inducing_count, dims};
  }
  template <class T>
  MatrixView<T> means(T* flat) const {
    return {flat + global_count(), rows, dims};
  }
  template <class T>
  MatrixView<T> log_variances(T* flat) const {
    return {flat + global_count() + rows * dims, rows, dims};
  }
  /// All that follows the globals: the arrays with one row for each row of the data.
  template <class T>
  std::array<MatrixView<T>, 2> row_arrays(T* flat) const {
    return {means(flat), log_variances(flat)};
  }
};

ParameterLayout layout_of(const Model& model);
std::vector<double> flatten_globals(const Model& model);
std::vector<double> flatten(const Model& model);
/// Replaces the free parameters of a model of the same shape.
void unflatten(const std::vector<double>& flat, Model& model);

}  // namespace gplvm
