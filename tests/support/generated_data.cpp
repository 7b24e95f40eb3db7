#include "support/generated_data.hpp"

#include <cmath>
#include <numbers>

#include "support/random.hpp"

namespace gplvm::testing {

GeneratedData generate_data(const DataRecipe& recipe) {
  // Random Fourier features (Rahimi and Recht 2007) cost N where an exact draw costs N^3.
  constexpr Index kFeatures = 256;
  Random random(recipe.seed);
  GeneratedData data{random.normal(recipe.rows, recipe.latent_dim),
                     random.normal(recipe.rows, recipe.columns)};
  for (double& noise : data.y.values) noise *= recipe.noise_deviation;

  for (Index feature = 0; feature < kFeatures; ++feature) {
    const Matrix frequency = random.normal(1, recipe.latent_dim);
    const Matrix amplitude = random.normal(1, recipe.columns);
    const double phase = random.uniform(0, 2 * std::numbers::pi);
    for (Index n = 0; n < recipe.rows; ++n) {
      double angle = phase;
      for (Index q = 0; q < recipe.latent_dim; ++q) {
        angle += frequency(0, q) * data.latents(n, q) / recipe.lengthscale;
      }
      const double wave = std::sqrt(2.0 / kFeatures) * std::cos(angle);
      for (Index d = 0; d < recipe.columns; ++d) data.y(n, d) += amplitude(0, d) * wave;
    }
  }
  return data;
}

}  // namespace gplvm::testing
