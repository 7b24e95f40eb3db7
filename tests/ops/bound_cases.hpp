// Models with their data, for tests of the bound and of predictions.
#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "gplvm/fit.hpp"
#include "reference/bound.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/models.hpp"
#include "support/random.hpp"

namespace gplvm::testing {

/// In nats, where k(Z, Z) is as ill conditioned as the jitter allows.
inline constexpr double kIllConditionedTolerance = 1e-3;

struct Case {
  Model model;
  Matrix y;
  Matrix weights;  ///< May be empty.

  double bound() const {
    return collapsed_bound(test_context(), model, {y.view(), weights.view()});
  }
  double expected() const { return reference::collapsed_bound(model, y, weights); }
};

/// Every column has its own offset and scale, and the jitter is large enough to matter.
inline Case benign_case(const Shape& shape, bool noise_per_column) {
  Arrays parameters = make_problem({Kind::statistics}, shape);
  parameters["noise_variance"] = Array::filled(noise_per_column ? shape.d : 1, 1);
  Case made{to_model(parameters, shape.d), to_matrix(parameters.at("y"))};
  made.model.jitter = 1e-2;
  Random random(2);
  for (double& noise : made.model.noise_variance) noise = random.uniform(0.05, 2);
  for (double& offset : made.model.offset) offset = random.normal();
  for (double& scale : made.model.scale) scale = random.uniform(0.5, 3);
  return made;
}

inline void expect_close(double actual, double expected) {
  EXPECT_NEAR(actual, expected, 1e-12 * std::abs(expected));
}

/// Like the end of a fit: long lengthscales, a large signal variance and nearly certain latents.
inline Case ill_conditioned_case() {
  const GeneratedData data =
      generate_data({.rows = 200, .columns = 12, .latent_dim = 3, .lengthscale = 3});
  const Array mean{200, 3, data.latents.values};
  const Arrays parameters = {
      {"mean", mean},
      {"variance", Array::filled(200, 3, 1e-4)},
      {"inducing", {40, 3, {mean.values.begin(), mean.values.begin() + 120}}},
      {"lengthscale", Array::filled(3, 1, 4)},
      {"signal_variance", Array::filled(1, 1, 100)},
      {"noise_variance", Array::filled(1, 1, 0.0025)}};
  return {to_model(parameters, 12), data.y};
}

}  // namespace gplvm::testing
