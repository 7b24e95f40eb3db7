#include "model/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "formulas/bound.hpp"

namespace gplvm {

ParameterLayout layout_of(const Model& model) {
  return {model.latent_mean.rows, std::ssize(model.offset), model.inducing.cols,
          model.inducing.rows, std::ssize(model.noise_variance)};
}

std::vector<double> flatten_globals(const Model& model) {
  std::vector<double> flat = model.inducing.values;
  for (const double length : model.lengthscale) flat.push_back(std::log(length));
  flat.push_back(std::log(model.signal_variance));
  for (const double noise : model.noise_variance) {
    flat.push_back(std::log(std::max(noise - kNoiseFloor, std::numeric_limits<double>::min())));
  }
  return flat;
}

std::vector<double> flatten(const Model& model) {
  std::vector<double> flat = flatten_globals(model);
  flat.reserve(layout_of(model).size());
  flat.insert(flat.end(), model.latent_mean.values.begin(), model.latent_mean.values.end());
  for (const double variance : model.latent_variance.values) flat.push_back(std::log(variance));
  return flat;
}

void unflatten(const std::vector<double>& flat, Model& model) {
  auto next = flat.begin();
  for (double& position : model.inducing.values) position = *next++;
  for (double& length : model.lengthscale) length = std::exp(*next++);
  model.signal_variance = std::exp(*next++);
  for (double& noise : model.noise_variance) noise = kNoiseFloor + std::exp(*next++);
  for (double& mean : model.latent_mean.values) mean = *next++;
  for (double& variance : model.latent_variance.values) variance = std::exp(*next++);
}

}  // namespace gplvm
