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

/// A sample of all workers' starting means.
Matrix sample_means(const Matrix& own, const Shard& shard, Index count, std::mt19937_64& random) {
  if (count >= shard.all_rows()) return shard.gather(own.view(), 0, shard.all_rows());
  Matrix sample(count, own.cols);
  std::uniform_int_distribution<Index> any_row(0, shard.all_rows() - 1);
  for (Index i = 0; i < count; ++i) {
    const Shard::Overlap row = shard.overlap(any_row(random), 1);
    std::copy_n(own.view().row(row.own_first), row.count * own.cols, sample.view().row(i));
  }
  shard.sum(sample.values);
  return sample;
}

/// Uniform with deviation 0.1, and the same whichever worker holds the row.
double small_offset(std::uint64_t seed, Index place) {
  const double uniform = static_cast<double>(scramble(scramble(seed) + place) >> 11) * 0x1p-53;
  return 0.1 * std::sqrt(12.0) * (uniform - 0.5);
}

/// k-means++ seeding over a sample of the rows, with distances in lengthscales. Once every distinct
/// row is taken, the rest are drawn from the prior.
Matrix spread_inducing(const Model& model, const Shard& shard, Index count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const Matrix means = sample_means(model.latent_mean, shard, 40 * count, random);
  Matrix inducing(count, means.cols);
  std::vector<double> gaps(means.rows, std::numeric_limits<float>::max());
  std::normal_distribution<double> normal;
  for (Index m = 0; m < count; ++m) {
    const bool exhausted = std::ranges::max(gaps) == 0;
    const Index chosen =
        exhausted ? 0 : std::discrete_distribution<Index>(gaps.begin(), gaps.end())(random);
    for (Index q = 0; q < means.cols; ++q) {
      inducing(m, q) = exhausted ? normal(random) : means(chosen, q);
    }
    for (Index i = 0; i < means.rows; ++i) {
      double gap = 0;
      for (Index q = 0; q < means.cols; ++q) {
        const double step = (means(i, q) - inducing(m, q)) / model.lengthscale[q];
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
  const Shard& shard = observations.shard();

  Model model;
  model.offset = standardization.offset;
  model.scale = standardization.scale;
  model.typical_weight = standardization.typical_weight;
  model.noise_variance.assign(options.noise_per_column ? observations.columns() : 1,
                              method == Method::svi ? kSviNoiseVariance : kCollapsedNoiseVariance);
  model.latent_mean = Matrix(rows, dims);
  model.latent_variance = Matrix(rows, dims, kLatentVariance);
  const double total = std::accumulate(pca.variances.begin(), pca.variances.end(), 0.0);
  std::vector<double> deviations;
  for (Index q = 0; q < dims; ++q) {
    const bool found = q < pca.scores.cols && pca.variances[q] > 1e-12 * pca.variances[0];
    const double share = found ? std::max(pca.variances[q] / total, 1e-4) : 1e-4;
    // Distances in lengthscales then match those between the rows of the data.
    model.lengthscale.push_back(1 / std::sqrt(share));
    deviations.push_back(found ? std::sqrt(pca.variances[q]) : 0);
  }
#pragma omp parallel for num_threads(observations.survey().threads)
  for (Index n = 0; n < rows; ++n) {
    for (Index q = 0; q < dims; ++q) {
      model.latent_mean(n, q) =
          deviations[q] > 0 ? pca.scores(n, q) / deviations[q]
                            : small_offset(options.seed, (shard.first_row() + n) * dims + q);
    }
  }
  // The prior is where an empty row belongs, and nothing will move it from there.
  for (const Index n : observations.survey().empty_rows) {
    std::fill_n(&model.latent_mean(n, 0), dims, 0.0);
    std::fill_n(&model.latent_variance(n, 0), dims, 1.0);
  }
  model.inducing = spread_inducing(model, shard, options.inducing, options.seed);
  return model;
}

}  // namespace gplvm
