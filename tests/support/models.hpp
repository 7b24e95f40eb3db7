#pragma once

#include <vector>

#include "gplvm/model.hpp"
#include "support/problem.hpp"

namespace gplvm::testing {

inline Matrix to_matrix(const Array& array) {
  Matrix matrix(array.rows, array.cols);
  matrix.values = array.values;
  return matrix;
}

inline Array to_array(const Matrix& matrix) { return {matrix.rows, matrix.cols, matrix.values}; }

/// A model of unscaled, centred data from arrays named as in gplvm/ops.hpp, and "noise_variance".
inline Model to_model(const Arrays& parameters, Index columns) {
  return {
      .latent_mean = to_matrix(parameters.at("mean")),
      .latent_variance = to_matrix(parameters.at("variance")),
      .inducing = to_matrix(parameters.at("inducing")),
      .kernel = {"rbf", parameters.at("lengthscale").values, {parameters.at("signal_variance")(0)}},
      .noise_variance = parameters.at("noise_variance").values,
      .offset = std::vector<double>(columns, 0),
      .scale = std::vector<double>(columns, 1)};
}

}  // namespace gplvm::testing
