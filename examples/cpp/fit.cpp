// Fits a table of waves, saves the model, and fills a hole in a new row.
#include <cmath>
#include <gplvm/fit.hpp>
#include <gplvm/io.hpp>
#include <gplvm/predict.hpp>
#include <iostream>

int main() {
  gplvm::Matrix waves(100, 8);
  for (int n = 0; n < waves.rows; ++n) {
    for (int d = 0; d < waves.cols; ++d) waves(n, d) = std::sin(0.03 * n + d);
  }
  const gplvm::FitResult fitted = gplvm::fit(waves.view(), {.latent_dim = 2, .inducing = 12});
  gplvm::save_model("waves.npz", fitted.model);

  gplvm::Matrix row(1, 8, NAN);  // NaN marks a hole.
  for (int d = 1; d < row.cols; ++d) row(0, d) = std::sin(1.0 + d);

  gplvm::Context context;  // The CPU; or context(gplvm::Device::cuda()).
  const gplvm::Model model = gplvm::load_model("waves.npz");
  const gplvm::Embedding latents = gplvm::transform(context, model, row.view());
  const gplvm::Gaussians filled = gplvm::impute(context, model, latents.as_latents(), row.view());
  std::cout << "sin(1) is about " << filled.mean(0, 0) << '\n';
  return std::abs(filled.mean(0, 0) - std::sin(1.0)) < 0.01 ? 0 : 1;
}
