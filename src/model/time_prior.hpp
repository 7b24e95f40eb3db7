// A Gaussian-process prior over time for each latent dimension. It is a Matern 3/2 process in which
// each row is conditioned on the few before it in its sequence (Vecchia 1988), so that its
// precision is banded and its cost linear in the number of rows.
#pragma once

#include "gplvm/data.hpp"
#include "model/shard.hpp"

namespace gplvm {

/// The `band` of LatentPrior.
Matrix time_band(const RowFacts& rows, double time_scale);

/// The time over which these latents lose as much correlation as the process does over its scale.
/// Each dimension counts with its weight, and `empty_rows` not at all.
double estimate_time_scale(const RowFacts& rows, const Matrix& means,
                           std::span<const double> weights, std::span<const Index> empty_rows,
                           const Shard& shard);

/// Turns each row's posterior under its own prior alone into that under the time prior, one
/// dimension at a time. An empty row, whose posterior is that prior, follows its neighbours.
void smooth_over_time(const RowFacts& rows, const Matrix& band, MatrixView<double> mean,
                      MatrixView<double> variance);

}  // namespace gplvm
