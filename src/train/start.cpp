#include "train/start.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "model/pca.hpp"

namespace gplvm {
namespace {

// Little noise keeps weak dimensions alive until the collapsed fit can judge them. SVI starts with
// more, because its first posteriors rest on one batch and would be far too sure.
constexpr double kCollapsedNoiseVariance = 0.01;
constexpr double kSviNoiseVariance = 0.1;
constexpr double kLatentVariance = 0.03;

/// k-means++ seeding over a sample of the rows, with distances in lengthscales. Once every distinct
/// row is taken, the rest are drawn from the prior.
Matrix spread_inducing(const Model& model, Index count, std::mt19937_64& random) {
  const Matrix& means = model.latent_mean;
  std::vector<Index> sample(std::min(means.rows, 40 * count));
  std::uniform_int_distribution<Index> any_row(0, means.rows - 1);
  for (Index i = 0; i < std::ssize(sample); ++i) {
    sample[i] = std::ssize(sample) == means.rows ? i : any_row(random);
  }

  Matrix inducing(count, means.cols);
  std::vector<double> gaps(sample.size(), std::numeric_limits<float>::max());
  std::normal_distribution<double> normal;
  for (Index m = 0; m < count; ++m) {
    const bool exhausted = std::ranges::max(gaps) == 0;
    const Index chosen =
        exhausted ? 0 : sample[std::discrete_distribution<Index>(gaps.begin(), gaps.end())(random)];
    for (Index q = 0; q < means.cols; ++q) {
      inducing(m, q) = exhausted ? normal(random) : means(chosen, q);
    }
    for (std::size_t i = 0; i < sample.size(); ++i) {
      double gap = 0;
      for (Index q = 0; q < means.cols; ++q) {
        const double step = (means(sample[i], q) - inducing(m, q)) / model.lengthscale[q];
        gap += step * step;
      }
      gaps[i] = std::min(gaps[i], gap);
    }
  }
  return inducing;
}

}  // namespace

Model starting_model(Backend& backend, const Observations& observations,
                     const Standardization& standardization, const FitOptions& options,
                     Method method) {
  const Index rows = observations.rows();
  const Index dims = options.latent_dim;
  const PrincipalComponents pca =
      find_principal_components(backend, observations, dims, options.seed);
  std::mt19937_64 random(options.seed);
  std::normal_distribution<double> normal;

  Model model;
  model.offset = standardization.offset;
  model.scale = standardization.scale;
  model.typical_weight = standardization.typical_weight;
  model.noise_variance.assign(options.noise_per_column ? observations.columns() : 1,
                              method == Method::svi ? kSviNoiseVariance : kCollapsedNoiseVariance);
  model.latent_mean = Matrix(rows, dims);
  model.latent_variance = Matrix(rows, dims, kLatentVariance);
  const double total = std::accumulate(pca.variances.begin(), pca.variances.end(), 0.0);
  for (Index q = 0; q < dims; ++q) {
    const bool found = q < pca.scores.cols && pca.variances[q] > 1e-12 * pca.variances[0];
    const double share = found ? std::max(pca.variances[q] / total, 1e-4) : 1e-4;
    // Distances in lengthscales then match those between the rows of the data.
    model.lengthscale.push_back(1 / std::sqrt(share));
    for (Index n = 0; n < rows; ++n) {
      model.latent_mean(n, q) =
          found ? pca.scores(n, q) / std::sqrt(pca.variances[q]) : 0.1 * normal(random);
    }
  }
  // The prior is where an empty row belongs, and nothing will move it from there.
  for (const Index n : observations.survey().empty_rows) {
    std::fill_n(&model.latent_mean(n, 0), dims, 0.0);
    std::fill_n(&model.latent_variance(n, 0), dims, 1.0);
  }
  model.inducing = spread_inducing(model, options.inducing, random);
  return model;
}

}  // namespace gplvm
