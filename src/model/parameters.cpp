#include "model/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "formulas/bound.hpp"

namespace gplvm {

ParameterLayout layout_of(const Model& model) {
  const Index columns = std::ssize(model.offset);
  EncoderLayout encoder{columns, model.encoder_width, model.latent_dim()};
  encoder.reads_holes = std::ssize(model.encoder) > encoder.size();
  return {model.latent_mean.rows,
          columns,
          model.latent_dim(),
          model.inducing.rows,
          std::ssize(model.noise_variance),
          model.latent,
          KernelForm(model.kernel.form, model.inducing.cols, model.inducing_window.cols > 0),
          encoder};
}

std::vector<double> flatten_globals(const Model& model) {
  std::vector<double> flat;
  for (Index m = 0; m < model.inducing.rows; ++m) {
    for (Index q = 0; q < model.inducing.cols; ++q) flat.push_back(model.inducing(m, q));
    for (Index q = 0; q < model.inducing_window.cols; ++q)
      flat.push_back(std::log(model.inducing_window(m, q)));
  }
  for (const double value : flat_parameters(model.kernel)) flat.push_back(std::log(value));
  flat.insert(flat.end(), model.encoder.begin(), model.encoder.end());
  for (const double noise : model.noise_variance) {
    flat.push_back(std::log(std::max(noise - kNoiseFloor, std::numeric_limits<double>::min())));
  }
  return flat;
}

std::vector<double> flatten(const Model& model) {
  const ParameterLayout layout = layout_of(model);
  std::vector<double> flat = flatten_globals(model);
  flat.resize(layout.size());
  const View means = layout.means(flat.data());
  const View spreads = layout.spreads(flat.data());
  for (Index n = 0; n < means.rows; ++n) {
    for (Index q = 0; q < means.cols; ++q) {
      means(n, q) = model.latent_mean(n, q);
      const double own = model.latent_variance(n, q);
      const double variance = own > 0 ? own : kStartingVariance;
      if (model.latent == Latent::full) {
        spreads(n, packed_index(q, q)) = 1 / variance;
      } else {
        spreads(n, q) = std::log(variance);
      }
    }
  }
  return flat;
}

void unflatten_globals(const double* flat, Model& model) {
  for (Index m = 0; m < model.inducing.rows; ++m) {
    for (Index q = 0; q < model.inducing.cols; ++q) model.inducing(m, q) = *flat++;
    for (Index q = 0; q < model.inducing_window.cols; ++q)
      model.inducing_window(m, q) = std::exp(*flat++);
  }
  std::vector<double> parameters = flat_parameters(model.kernel);
  for (double& value : parameters) value = std::exp(*flat++);
  set_flat_parameters(model.kernel, parameters.data());
  for (double& weight : model.encoder) weight = *flat++;
  for (double& noise : model.noise_variance) noise = kNoiseFloor + std::exp(*flat++);
}

}  // namespace gplvm
