#include "model/sampled_bound.hpp"

namespace gplvm {

/// What a pass that also goes backward needs.
struct SampledBound::Backward {
  RbfGradientSum& d_kernel;
  View x;  // In the basis.
  ConstView for_mean;
  const LatentMover& mover;
};

SampledBound::SampledBound(const BoundSetting& setting, std::uint64_t seed)
    : Bound(setting, std::max(setting.layout.inducing_count,
                              entry_curvature_width(setting.observations, setting.layout.dims))),
      seed_(seed),
      basis_(backend_, layout_.inducing_count, layout_.inducing_count),
      rotated_whitener_(backend_, basis_.rows, basis_.rows),
      mean_(backend_, layout_.columns, basis_.rows),
      weighted_mean_(backend_, mean_.rows, mean_.cols),
      weighted_shortfall_(backend_, mean_.rows, mean_.cols),
      divergence_(backend_, 1, mean_.rows),
      moments_(backend_, mean_.rows + mean_.cols, mean_.cols),
      a_(moments_.row_range(0, mean_.rows)),
      batch_(backend_, moments_.rows + mean_.rows, mean_.cols),
      batch_a_(batch_.row_range(0, mean_.rows)),
      batch_gram_(batch_.row_range(mean_.rows, mean_.cols)),
      direction_(batch_.row_range(moments_.rows, mean_.rows)) {}

void SampledBound::add_sample(const Rows& rows, ConstView points, bool second, View squares,
                              View squared_features, Backward* backward, ConstView shortfall,
                              View d_points) {
  const Entries& entries = rows.tile.entries;
  const Index size = basis_.rows;
  const RbfChunk<double> chunk(backend_, Moment::psi1, {points}, prior_.kernel());
  const RowArray features(backend_, size, points.rows);
  const RowArray rotated(backend_, size, points.rows);
  const EntryArray residuals(entries);
  chunk.features(features);
  backend_.multiply({rotated_whitener_, features, rotated});
  entries.to_entries(rotated, mean_, residuals);
  entries.apply(SampleResiduals{rows.tile.y, rows.tile.weights, residuals, squares, second});
  entries.add_to_columns(rotated, residuals, direction_);
  backend_.apply(size, points.rows,
                 MultiplyElements{rotated, rotated, 0.5, second, squared_features});
  if (!second) backend_.multiply({rotated, transposed(rotated), batch_gram_, Write::add});
  if (!backward) return;

  const RowArray d_rotated(backend_, size, points.rows);
  entries.to_rows(weighted_mean_, residuals, d_rotated);
  backend_.apply(size, points.rows, MultiplyElements{shortfall, rotated, 0.5, true, d_rotated});
  backend_.multiply({d_rotated, transposed(rotated), backward->x, Write::add});
  const View d_features = rotated;
  backend_.multiply({transposed(rotated_whitener_), d_rotated, d_features});
  ChunkGradients<double> out{{d_points}, nullptr, backward->d_kernel, second};
  chunk.backward({Layout::feature_major, features, d_features}, out);
}

void SampledBound::move_latents(const Rows& rows, const Backward& backward, ConstView shortfall,
                                const Latents<double>& gradient) {
  const Index count = rows.set.count;
  const Rbf<const double> kernel = prior_.kernel();
  const RbfChunk<double> for_psi1(backend_, Moment::psi1, rows.latents, kernel);
  const RowArray psi1(backend_, basis_.rows, count);
  for_psi1.features(psi1);
  const EntryCurvature curvatures(rows.tile, prior_, for_psi1, psi1, backward.for_mean);

  const RowArray total_precision(backend_, 1, count);
  const RowArray slopes(backend_, basis_.rows, count);
  const RowArray rotated(backend_, basis_.rows, count);
  rows.tile.entries.to_rows({prior_.beta(), mean_.rows, 1}, rows.tile.weights, total_precision);
  for (Index q = 0; q < layout_.dims; ++q) {
    find_psi1_slopes(backend_, for_psi1, psi1, q, slopes);
    backend_.multiply({rotated_whitener_, slopes, rotated});
    backend_.apply(rotated.rows, count,
                   AddSlopeVariance{{},
                                    rotated,
                                    shortfall,
                                    total_precision.data,
                                    kernel.signal_variance,
                                    &kernel.lengthscale[q],
                                    curvatures.row(q * layout_.dims + q),
                                    gradient.variance.col_range(q, 1)});
  }
  backward.mover.step(rows.set, rows.latents, gradient, curvatures);
}

void SampledBound::pass(RowSet collected, const SviClock* clock, Backward* backward) {
  const Index size = basis_.rows;
  start_collecting(collected);
  backend_.fill(batch_, 0);
  backend_.apply(
      mean_.rows, size,
      PrepareColumns{{}, spectrum(), mean_, weighted_mean_, weighted_shortfall_, divergence_.data});
  for_each_collected_chunk([&](const Rows& rows) {
    const Index count = rows.set.count;
    const Entries& entries = rows.tile.entries;
    const Scratch points(backend_, 2 * count, layout_.dims);
    const LatentGradients gradient(backend_, rows.latents);
    const RowArray shortfall(backend_, size, count);
    const RowArray squared_features(backend_, size, count);
    const EntryArray squares(entries);
    backend_.apply(count, layout_.dims,
                   MirroredSamples{rows.set, rows.latents.mean, rows.latents.variance, seed_, clock,
                                   points, points.row_range(count, count)});
    if (backward) entries.to_rows(weighted_shortfall_, rows.tile.weights, shortfall);
    for (const bool second : {false, true}) {
      add_sample(rows, points.row_range(second ? count : 0, count), second, squares,
                 squared_features, backward, shortfall, gradient.mean);
    }
    entries.add_to_columns(squared_features, rows.tile.weights, batch_a_);
    add_plain_sums(rows, squares);
    if (backward) move_latents(rows, *backward, shortfall, gradient);
  });
  workers_.sum(View(batch_.data, 1, batch_.size()));
  finish_collecting();
}

void SampledBound::svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                            double* d_globals) {
  const Index size = basis_.rows;
  const Scratch for_mean(backend_, mean_.rows, size);
  const Scratch x(backend_, size, size);
  const Scratch half(backend_, size, size);
  RbfGradientSum d_kernel(backend_, size, layout_.dims);
  backend_.multiply({basis_, prior_.whitener(), rotated_whitener_});
  backend_.multiply({mean_, rotated_whitener_, for_mean});
  backend_.fill(x, 0);
  const LatentMover mover(backend_, prior_, &clock->latent_rate, layout_.means(parameters),
                          layout_.log_variances(parameters));
  Backward backward{d_kernel, x, for_mean, mover};
  pass(batch, clock, &backward);
  forget_loaded_rows();
  workers_.sum(View(x.data, 1, x.size()));
  backend_.multiply({transposed(basis_), x, half});
  backend_.multiply({half, basis_, x});
  finish_gradient(x, d_kernel, d_globals);
}

void SampledBound::expected_errors(const PlainErrors& plain, double* out) {
  backend_.apply(mean_.rows, mean_.cols, SampledErrors{{}, spectrum(), batch_a_, plain, out});
}

void SampledBound::average_moments(const SviClock* clock) {
  backend_.apply(1, moments_.size(),
                 AverageStatistics{clock, batch_.data, batch_scale(), moments_.data});
}

void SampledBound::move_means(const SviClock* clock) {
  const Scratch per_column(backend_, 3, mean_.rows);
  double* slope = per_column.row(0);
  double* squared_norms = per_column.row(1);
  const View data_curvature = per_column.row_range(2, 1);
  backend_.apply(mean_.rows, mean_.cols,
                 MeanDirections{{}, spectrum(), mean_, batch_scale(), direction_, slope});
  backend_.apply(mean_.rows, mean_.cols, RowDots{{}, direction_, direction_, squared_norms});
  backend_.fill(data_curvature, 0);
  for_each_collected_chunk([&](const Rows& rows) {
    const Entries& entries = rows.tile.entries;
    const RowArray features(backend_, mean_.cols, rows.set.count);
    const RowArray rotated(backend_, mean_.cols, rows.set.count);
    const EntryArray change(entries);
    const EntryArray weighted(entries);
    RbfChunk<double>(backend_, Moment::psi1, {rows.latents.mean}, prior_.kernel())
        .features(features);
    backend_.multiply({rotated_whitener_, features, rotated});
    entries.to_entries(rotated, direction_, change);
    entries.apply(WeighEntries{rows.tile.weights, change, weighted});
    entries.apply(WeighEntries{weighted, change, weighted});
    entries.add_column_totals(weighted, data_curvature.data);
  });
  workers_.sum(data_curvature);
  backend_.apply(mean_.rows, mean_.cols,
                 MoveColumnMeans{direction_, slope, squared_norms, data_curvature.data,
                                 prior_.beta(), batch_scale(), clock, mean_});
}

void SampledBound::update_posterior(const SviClock* clock) {
  average_moments(clock);
  move_means(clock);
}

void SampledBound::refresh() {
  const Index size = basis_.rows;
  const View gram = moments_.row_range(mean_.rows, size);
  const Scratch rotation(backend_, size, size);
  const Scratch eigenvalues(backend_, 1, size);
  const Scratch old(backend_, std::max(size, mean_.rows), size);
  const auto replace = [&](View target, auto product) {
    const View copy = old.row_range(0, target.rows);
    backend_.copy(target, copy);
    backend_.multiply(product(copy));
  };
  backend_.copy(gram, rotation);
  backend_.eigen(rotation, eigenvalues.data);
  replace(basis_, [&](View from) { return Product{rotation, from, basis_}; });
  replace(mean_, [&](View from) { return Product{from, transposed(rotation), mean_}; });
  replace(gram, [&](View from) { return Product{rotation, from, gram}; });
  replace(gram, [&](View from) { return Product{from, transposed(rotation), gram}; });
  // Only each column's diagonal is known, and it turns as if there were nothing else.
  backend_.apply(size, size, MultiplyElements{rotation, rotation, 1, false, rotation});
  replace(a_, [&](View from) { return Product{from, transposed(rotation), a_}; });
}

void SampledBound::visit_state(StateVisitor& state) {
  state.shared("basis", basis_);
  state.shared("inducing_mean", mean_);
  state.shared("moments", moments_);
}

void SampledBound::start_svi(RowSet sample) {
  constexpr int kMeanSteps = 4;
  const Scratch one(backend_, 1, 1);
  backend_.fill(one, 1);
  for (const View array : {View(basis_), View(mean_), View(moments_)}) backend_.fill(array, 0);
  backend_.apply(1, basis_.rows, AddToDiagonal{basis_, 1, one.data});
  for (int round = 0; round <= kMeanSteps; ++round) {
    backend_.multiply({basis_, prior_.whitener(), rotated_whitener_});
    pass(sample, nullptr, nullptr);
    average_moments(nullptr);
    if (round == 0) {
      refresh();
    } else {
      move_means(nullptr);
    }
  }
}

void SampledBound::finish(const double* flat, Model& model) {
  // Full-batch steps take out what noise the batches left in q(v).
  constexpr int kFullSteps = 5;
  set_parameters(flat);
  backend_.multiply({basis_, prior_.whitener(), rotated_whitener_});
  for (int round = 0; round < kFullSteps; ++round) {
    pass({0, layout_.rows}, nullptr, nullptr);
    update_posterior(nullptr);
  }
  pass({0, layout_.rows}, nullptr, nullptr);
  model.elbo = value();

  backend_.multiply({mean_, basis_, direction_});
  model.inducing_mean = backend_.to_host(direction_);
  model.basis = backend_.to_host(basis_);
  model.spectrum = backend_.to_host(a_);
  const std::vector<double> beta = backend_.to_host(prior_.beta(), mean_.rows);
  const DiagonalSpectrum on_host{model.spectrum.view(), beta.data()};
  for (Index d = 0; d < mean_.rows; ++d) {
    for (Index j = 0; j < mean_.cols; ++j) model.spectrum(d, j) = on_host(d, j);
  }
}

}  // namespace gplvm
