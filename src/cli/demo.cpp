#include <fmt/core.h>

#include <cmath>
#include <random>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"

namespace gplvm::cli {
namespace {

constexpr Index kRows = 200;
constexpr Index kColumns = 15;
constexpr Index kTrueDimensions = 3;
constexpr Index kLatentDimensions = 8;
constexpr Index kInducing = 40;
constexpr double kFrequency = 0.4;
constexpr double kNoise = 0.05;

/// y_nd = sin(w_d . x_n + phase_d) + noise: a curved surface that PCA cannot flatten.
Matrix generate_data(std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  Matrix latents(kRows, kTrueDimensions);
  Matrix waves(kColumns, kTrueDimensions + 1);
  for (double& value : latents.values) value = normal(engine);
  for (double& value : waves.values) value = normal(engine);
  Matrix data(kRows, kColumns);
  for (Index n = 0; n < kRows; ++n) {
    for (Index d = 0; d < kColumns; ++d) {
      double angle = waves(d, kTrueDimensions);
      for (Index q = 0; q < kTrueDimensions; ++q) angle += kFrequency * waves(d, q) * latents(n, q);
      data(n, d) = std::sin(angle) + kNoise * normal(engine);
    }
  }
  return data;
}

}  // namespace

int run_demo(const DemoArguments& arguments) {
  const Matrix data = generate_data(arguments.options.seed);
  FitOptions options = arguments.options;
  options.latent_dim = kLatentDimensions;
  options.inducing = kInducing;
  if (!arguments.json) {
    fmt::print(
        "The data are noisy waves over {} hidden dimensions, with noise variance {:.3g}.\n"
        "The model is given {} dimensions, and should switch off those it does not need.\n\n",
        kTrueDimensions, kNoise * kNoise, kLatentDimensions);
  }
  print_summary(fit_with_progress(data.view(), options), arguments.json);
  return exit_status_after_fit();
}

}  // namespace gplvm::cli
