#pragma once

#include <cstdint>

#include "gplvm/matrix.hpp"

namespace gplvm::testing {

struct DataRecipe {
  Index rows = 200;
  Index columns = 10;
  Index latent_dim = 2;
  double lengthscale = 2;
  double noise_deviation = 0.05;  ///< The signal's variance is 1.
  std::uint64_t seed = 0;
};

struct GeneratedData {
  Matrix latents;  ///< rows x latent_dim, standard normal
  Matrix y;        ///< rows x columns
};

/// A draw from a GPLVM: each column is an RBF process of the latents, plus noise.
GeneratedData generate_data(const DataRecipe& recipe);

}  // namespace gplvm::testing
