#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "model/complete_bound.hpp"
#include "model/masked_bound.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/random.hpp"

namespace gplvm::testing {

inline std::vector<double> draw(Random& random, Index count, double low, double high) {
  std::vector<double> values(count);
  for (double& value : values) value = random.uniform(low, high);
  return values;
}

inline Matrix draw(Random& random, Index rows, Index cols, double low, double high) {
  Matrix matrix(rows, cols);
  matrix.values = draw(random, rows * cols, low, high);
  return matrix;
}

inline Model arbitrary_model(Index rows, Index columns, Index dims, Index inducing, Index noises) {
  Random random(7);
  return {.latent_mean = draw(random, rows, dims, -1.5, 1.5),
          .latent_variance = draw(random, rows, dims, 0.05, 0.6),
          .inducing = draw(random, inducing, dims, -1.5, 1.5),
          .kernel = {"rbf", draw(random, dims, 0.8, 1.6), {1.3}},
          .jitter = 1e-3,  // Large enough for its gradient to matter.
          .noise_variance = draw(random, noises, 0.1, 0.4),
          .offset = draw(random, columns, -0.2, 0.2),
          .scale = draw(random, columns, 0.5, 2)};
}

/// A model and its data on the test device, with the bound's stages in reach.
struct OnDevice {
  OnDevice(const Model& model, ConstView y, const Workers& workers = {},
           Backend& on = test_context().backend())
      : backend(on),
        layout(layout_of(model)),
        observations(backend, y, survey_data(y, workers), {model.offset, model.scale}),
        owner(make_bound({backend, observations, layout, model.jitter}, y)),
        bound(*owner),
        parameters(backend, 1, layout.size()),
        gradient(backend, 1, layout.size()) {
    backend.from_host(parameters.data, flatten(model));
  }

  static std::unique_ptr<ClosedFormBound> make_bound(const BoundSetting& setting, ConstView y) {
    if (!setting.observations.survey().weighted) return std::make_unique<CompleteBound>(setting);
    std::vector<Index> groups(y.cols);
    std::iota(groups.begin(), groups.end(), 0);
    if (setting.layout.noise_count == 1)
      groups = find_column_patterns(y, setting.observations.survey());
    return std::make_unique<MaskedBound>(setting, groups);
  }

  double evaluate() {
    const Buffer<> value(backend, 1, 1);
    bound.evaluate(value.data);
    return backend.to_host(value.data, 1)[0] + observations.log_jacobian();
  }
  std::vector<double> collapsed_gradient() {
    bound.collapsed(parameters.data);
    bound.collapsed_gradient(gradient.data);
    return backend.to_host(gradient.data, gradient.cols);
  }

  Backend& backend;
  ParameterLayout layout;
  Observations observations;
  std::unique_ptr<ClosedFormBound> owner;
  ClosedFormBound& bound;
  Buffer<> parameters;
  Buffer<> gradient;
};

}  // namespace gplvm::testing
