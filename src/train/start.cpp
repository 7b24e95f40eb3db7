#include "train/start.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "model/encoder.hpp"
#include "model/pca.hpp"
#include "model/time_prior.hpp"
#include "train/rates.hpp"
#include "train/svi_schedule.hpp"

namespace gplvm {
namespace {

// Little noise keeps weak dimensions alive until the collapsed fit can judge them. Minibatches
// start with more, because their first posteriors rest on one batch and would be far too sure.
constexpr double kCollapsedNoiseVariance = 0.01;
constexpr double kSviNoiseVariance = 0.1;
constexpr double kWindowInLengthscales = 0.2;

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
/// row is taken, the rest are drawn at random around them.
Matrix spread_inducing(const Matrix& means, std::span<const double> lengthscale, Index count,
                       std::mt19937_64& random) {
  Matrix inducing(count, means.cols);
  std::vector<double> gaps(means.rows, std::numeric_limits<float>::max());
  std::normal_distribution<double> normal;
  for (Index m = 0; m < count; ++m) {
    const bool exhausted = std::ranges::max(gaps) == 0;
    const Index chosen =
        exhausted ? 0 : std::discrete_distribution<Index>(gaps.begin(), gaps.end())(random);
    for (Index q = 0; q < means.cols; ++q) {
      inducing(m, q) =
          exhausted ? means(0, q) + normal(random) * spread_of_column(means, q) : means(chosen, q);
    }
    for (Index i = 0; i < means.rows; ++i) {
      double gap = 0;
      for (Index q = 0; q < means.cols; ++q) {
        const double step = (means(i, q) - inducing(m, q)) / lengthscale[q];
        gap += step * step;
      }
      gaps[i] = std::min(gaps[i], gap);
    }
  }
  return inducing;
}

/// What PCA says of each latent dimension.
struct Directions {
  std::vector<double> shares;  // Of the variance.
  Matrix to_scores;            // D x Q
};

/// Sets each mean to its PCA score, in units of its deviation.
Directions set_scores(const Observations& observations, std::uint64_t seed, View means) {
  const Index dims = means.cols;
  const PrincipalComponents pca =
      find_principal_components(observations.backend(), observations, dims, seed);
  const double total = std::accumulate(pca.variances.begin(), pca.variances.end(), 0.0);
  Directions result{{}, Matrix(observations.columns(), dims)};
  std::vector<double> deviations;
  for (Index q = 0; q < dims; ++q) {
    const bool found = q < pca.scores.cols && pca.variances[q] > 1e-12 * pca.variances[0];
    result.shares.push_back(found ? std::max(pca.variances[q] / total, 1e-4) : 1e-4);
    deviations.push_back(found ? std::sqrt(pca.variances[q]) : 0);
    for (Index d = 0; found && d < observations.columns(); ++d)
      result.to_scores(d, q) = pca.directions(q, d) / deviations[q];
  }
  const Index first_row = observations.shard().first_row();
#pragma omp parallel for num_threads(observations.survey().threads)
  for (Index n = 0; n < means.rows; ++n) {
    for (Index q = 0; q < dims; ++q) {
      means(n, q) = deviations[q] > 0 ? pca.scores(n, q) / deviations[q]
                                      : small_offset(seed, (first_row + n) * dims + q);
    }
  }
  return result;
}

void copy_into(ConstView from, View to) {
  for (Index i = 0; i < from.rows; ++i) std::copy_n(from.row(i), from.cols, to.row(i));
}

/// Gives the rows their latents and covariates, and the model its time scale.
Directions set_rows(const Observations& observations, const RowFacts& facts,
                    const FitOptions& options, Model& model) {
  const Index dims = options.latent_dim;
  model.covariate_count = facts.covariates.cols;
  model.latent_mean = Matrix(observations.rows(), dims + model.covariate_count);
  model.latent_variance = Matrix(observations.rows(), model.latent_mean.cols);
  copy_into(facts.covariates, model.latent_mean.view().col_range(dims, model.covariate_count));
  copy_into(facts.covariate_variance,
            model.latent_variance.view().col_range(dims, model.covariate_count));
  if (dims == 0) return {};

  const View mean = model.latent_mean.view().col_range(0, dims);
  const View variance = model.latent_variance.view().col_range(0, dims);
  const std::vector<Index>& empty_rows = observations.survey().empty_rows;
  Directions directions = set_scores(observations, options.seed, mean);
  if (!facts.time.empty()) {
    model.time_scale = options.time_scale > 0
                           ? options.time_scale
                           : estimate_time_scale(facts, model.latent_mean, directions.shares,
                                                 empty_rows, observations.shard());
  }
  for (Index n = 0; n < mean.rows; ++n) std::fill_n(variance.row(n), dims, kStartingVariance);
  // The prior is where an empty row belongs, and nothing will move it from there.
  for (const Index n : empty_rows) {
    std::fill_n(mean.row(n), dims, 0.0);
    std::fill_n(variance.row(n), dims, 1.0);
  }
  const LatentPrior prior{facts.prior_mean, facts.prior_variance};
  for (Index n = 0; n < std::max(prior.mean.rows, prior.variance.rows); ++n) {
    for (Index q = 0; q < dims; ++q) {
      mean(n, q) = prior.centre(n, q) + prior.deviation(n, q) * mean(n, q);
      variance(n, q) *= std::pow(prior.deviation(n, q), 2);
    }
  }
  if (model.time_scale > 0)
    smooth_over_time(facts, time_band(facts, model.time_scale), mean, variance);
  copy_into(options.start.latent_mean, mean);
  return directions;
}

}  // namespace

void choose_start(const Observations& observations, const RowFacts& facts,
                  const FitOptions& options, Method method, Model& model) {
  const Start& start = options.start;
  const auto replace = [](std::vector<double>& chosen, const std::vector<double>& given) {
    if (given.size() > 1) chosen = given;
    if (given.size() == 1) std::ranges::fill(chosen, given.front());
  };
  const Index rows = observations.shard().all_rows();
  const bool in_batches = method == Method::svi && svi_batch_size(options, rows) < rows;
  model.latent = options.latent;
  model.noise_variance.assign(options.noise_per_column ? observations.columns() : 1,
                              in_batches || options.likelihood != Likelihood::gaussian
                                  ? kSviNoiseVariance
                                  : kCollapsedNoiseVariance);
  replace(model.noise_variance, start.noise_variance);
  const Directions directions = set_rows(observations, facts, options, model);

  std::mt19937_64 random(options.seed);
  const Matrix sample =
      sample_means(model.latent_mean, observations.shard(), 40 * options.inducing, random);
  std::vector<double> lengthscale;
  for (Index q = 0; q < sample.cols; ++q) {
    // For PCA's scores, distances in lengthscales then match those between the rows of the data.
    const bool own = has_own_units(q, facts, options);
    const double share = q < options.latent_dim ? directions.shares[q] : 0;
    lengthscale.push_back(own ? spread_of_column(sample, q) /
                                    std::sqrt(std::max(share, 1 / static_cast<double>(sample.cols)))
                              : 1 / std::sqrt(share));
  }
  model.kernel = Kernel::with_defaults(options.kernel, lengthscale);
  replace(model.kernel.lengthscale, start.lengthscale);
  replace(model.kernel.variance, start.variance);
  replace(model.kernel.shape, start.shape);
  model.inducing = spread_inducing(sample, lengthscale, options.inducing, random);
  copy_into(start.inducing, model.inducing.view());
  if (options.windows) model.inducing_window = Matrix(options.inducing, sample.cols);
  for (Index i = 0; i < model.inducing_window.view().size(); ++i)
    model.inducing_window.values[i] = kWindowInLengthscales * lengthscale[i % sample.cols];

  if (options.latent != Latent::encoder) return;
  const DataSurvey& survey = observations.survey();
  const bool holes = survey.entries < rows * survey.columns;
  model.encoder_width = options.encoder_width;
  model.encoder =
      starting_encoder({survey.columns, options.encoder_width, options.latent_dim, holes},
                       directions.to_scores, kStartingVariance, random);
}

}  // namespace gplvm
