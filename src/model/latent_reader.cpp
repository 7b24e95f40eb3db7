#include "model/latent_reader.hpp"

namespace gplvm {

LatentReader::LatentReader(Backend& backend, Latent mode, Index dims, const SideInputs& side,
                           Index capacity)
    : backend_(backend),
      mode_(mode),
      dims_(dims),
      side_(side),
      mean_(backend, capacity, dims + side.covariates.cols),
      variance_(backend, capacity, mean_.cols),
      factor_(backend, capacity, has_full_covariance(mode) ? packed_size(dims) : 0),
      log_spread_(backend, capacity, dims),
      divergence_(backend, capacity, dims),
      pull_(backend, capacity, dims),
      precision_(backend, capacity, dims) {
  // What no read writes: a point's variance, and the terms of no prior. Its precision damps steps.
  for (const View array : {View(variance_), View(divergence_), View(pull_)}) backend.fill(array, 0);
  backend.fill(precision_, 1);
}

ChunkLatents LatentReader::read(ConstView means, ConstView spreads, RowSet rows) const {
  backend_.apply(rows.count, dims_,
                 ReadLatents{means, mode_ == Latent::bayesian ? spreads : ConstView(), rows, mean_,
                             variance_, log_spread_});
  if (mode_ == Latent::full)
    backend_.apply(1, rows.count, FactorPrecisions{spreads, rows, dims_, factor_});
  return finish(means, rows);
}

ChunkLatents LatentReader::read(const EncoderPass& encoder, RowSet rows) const {
  encoder.write_latents(side_.prior, rows, mean_, factor_);
  return finish({}, rows);
}

ChunkLatents LatentReader::finish(ConstView means, RowSet rows) const {
  const Index count = rows.count;
  const auto append = [&](ConstView known, View to) {
    if (known.given())
      backend_.apply(count, known.cols,
                     ReadLatents{known, {}, rows, to.col_range(dims_, known.cols)});
  };
  append(side_.covariates, mean_);
  append(side_.covariate_variance, variance_);
  if (factor_.cols > 0)
    backend_.apply(count, dims_, VariancesOfFactors{factor_, variance_, log_spread_});
  if (mode_ != Latent::point) {
    backend_.apply(
        count, dims_,
        PriorTerms{side_.prior, means, rows, mean_, is_point(mode_) ? View() : View(variance_),
                   log_spread_, divergence_, pull_, precision_});
  }
  return {{mean_.row_range(0, count), has_spread() ? variance_.row_range(0, count) : View()},
          factor_.cols > 0 ? factor_.row_range(0, count) : View(),
          divergence_.row_range(0, count),
          pull_.row_range(0, count),
          precision_.row_range(0, count)};
}

void download_latents(Backend& backend, const ChunkLatents& latents, Index first, Matrix& mean,
                      Matrix& variance, Matrix& covariance) {
  const auto download = [&](ConstView from, Matrix& to) {
    if (from.given())
      backend.download(to.view().row(first), from.data, from.size() * sizeof(double));
  };
  download(latents.mean, mean);
  download(latents.variance, variance);
  if (!latents.factor.given()) return;
  const Index dims = latents.pull.cols;
  const Matrix factors = backend.to_host(latents.factor);
  for (Index i = 0; i < factors.rows; ++i) {
    for (Index p = 0; p < dims; ++p) {
      for (Index q = 0; q <= p; ++q) {
        covariance(first + i, packed_index(p, q)) =
            covariance_of_factor(factors.view().row(i), dims, p, q);
      }
    }
  }
}

}  // namespace gplvm
