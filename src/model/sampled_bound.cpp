#include "model/sampled_bound.hpp"

namespace gplvm {

/// What a pass that also goes backward needs.
struct SampledBound::Backward {
  PerStrand<KernelGradient>& d_kernel;
  const StrandSums& x;  // In the basis.
  ConstView for_mean;
  const LatentMover& mover;
  const SviClock* clock;
  const StrandSums& d_weights;  // An encoder's.
};

/// What a chunk's samples add up to. Two are mirrored about the mean, so that their gradients'
/// linear noise cancels; a point is its own only sample.
struct SampledBound::ChunkSums {
  ChunkSums(const Rows& rows, const BatchSums& of_strand, Index size, bool gaussian)
      : batch(of_strand),
        samples(rows.latents.variance.given() ? 2 : 1),
        normals(rows.tile.entries.backend(), rows.set.count, rows.latents.mean.cols),
        points(rows.tile.entries.backend(), normals.rows, normals.cols),
        gradients(rows.tile.entries.backend(), samples * normals.rows, normals.cols),
        squares(rows.tile.entries.backend(), size + 1, normals.rows),
        shortfalls(rows.tile.entries.backend(), size + 1, normals.rows) {
    if (gaussian) residuals.emplace(rows.tile.entries);
    if (!gaussian) sites.emplace(rows.tile);
    weights = gaussian ? rows.tile.weights : sites->precision;
    rows.tile.entries.backend().fill(squares, 0);
  }

  View gradient(Index sample) const {
    return gradients.row_range(sample * normals.rows, normals.rows);
  }

  BatchSums batch;
  Index samples;
  Scratch<> normals;
  Scratch<> points;  // The latest sample.
  Scratch<> gradients;
  RowArray<> squares;
  RowArray<> shortfalls;                // The latest sample's.
  std::optional<EntryArray> residuals;  // Weighted and squared.
  std::optional<SiteTotals> sites;
  ConstView weights;
};

SampledBound::SampledBound(const BoundSetting& setting, std::uint64_t seed)
    : Bound(setting,
            std::max(setting.layout.inducing_count,
                     entry_curvature_width(setting.observations, setting.layout.dims)),
            2 * setting.layout.inducing_count *
                    (setting.layout.inducing_count + setting.layout.columns) +
                setting.layout.encoder.size() + setting.observations.stored_entries()),
      seed_(seed),
      sites_{likelihood_, prior_.beta(), setting.degrees_of_freedom},
      ones_(backend_, 1, layout_.columns),
      basis_(backend_, layout_.inducing_count, layout_.inducing_count),
      rotated_whitener_(backend_, basis_.rows, basis_.rows),
      mean_(backend_, layout_.columns, basis_.rows),
      weighted_mean_(backend_, mean_.rows, mean_.cols),
      weighted_shortfall_(backend_, mean_.rows, mean_.cols + 1),
      divergence_(backend_, 1, mean_.rows),
      moments_(backend_, mean_.rows + mean_.cols, mean_.cols),
      a_(moments_.row_range(0, mean_.rows)),
      batch_(backend_, moments_.rows + mean_.rows, mean_.cols),
      sums_(batch_, mean_.rows) {
  backend_.fill(ones_, 1);
}

void SampledBound::add_sample(const Rows& rows, ConstView points, Index number, ChunkSums& sums,
                              Backward* backward) {
  const Tile& tile = rows.tile;
  const Entries& entries = tile.entries;
  const double share = 1 / static_cast<double>(sums.samples);
  const BasisColumns posterior = columns();
  const PointSample sample(posterior, tile, points);
  const EntryArray slopes(entries);
  if (is_gaussian()) {
    entries.to_entries(sample.rotated(), mean_, slopes);
    entries.apply(
        SampleResiduals{tile.y, tile.weights, slopes, *sums.residuals, share, number > 0});
    if (number == 0) entries.to_rows(weighted_shortfall_, tile.weights, sums.shortfalls);
  } else {
    const EntryArray precisions(entries);
    sample.find_sites(sites_, share, slopes, precisions, *sums.sites);
    entries.to_rows(weighted_shortfall_, precisions, sums.shortfalls);
  }
  entries.add_to_columns(sample.rotated(), slopes, sums.batch.direction);
  sample.add_squares(share, sums.squares);
  if (number == 0) {
    // Each row counts with its total precision, which the shortfalls end with, negated.
    const RowArray weighted(backend_, basis_.rows, points.rows);
    backend_.apply(weighted.rows, weighted.cols,
                   ScaleColumns{sample.rotated(), sums.shortfalls.row(basis_.rows), weighted});
    backend_.multiply(
        {weighted, transposed(sample.rotated()), sums.batch.gram, Write::add, Shortcut::none, -1});
  }
  if (!backward) return;
  sample.backward(slopes, sums.shortfalls, share, backward->x[rows.strand], sums.gradient(number),
                  backward->d_kernel[rows.strand]);
}

void SampledBound::move_latents(const Rows& rows, const ChunkSums& sums, const Backward& backward) {
  const Index count = rows.set.count;
  const Index dims = layout_.dims;
  // At a sample, and averaged over the visits: the curvature at the mean misses how the data bend
  // away from a wide posterior.
  const PointChunk there(backend_, prior_.kernel(),
                         sums.samples > 1 ? ConstView(sums.points) : rows.latents.mean);
  const RowArray curvatures(backend_, dims * dims, count);
  const RowArray slope_variances(backend_, dims, count);
  backend_.fill(slope_variances, 0);
  const auto slopes_there = [&](Index q, View slopes) {
    const RowArray rotated(backend_, basis_.rows, count);
    const RowArray prior_variance(backend_, 1, count);
    there.slopes(q, slopes);
    there.slope_variance(q, prior_variance.data);
    backend_.multiply({rotated_whitener_, slopes, rotated});
    backend_.apply(rotated.rows, count,
                   AddSlopeVariance{
                       {}, rotated, sums.shortfalls, prior_variance.data, slope_variances.row(q)});
  };
  find_entry_curvatures(rows.tile.entries, sums.weights, column_precisions(), dims, slopes_there,
                        backward.for_mean, curvatures);
  const View diagonal(curvatures.data, dims, count, (dims + 1) * curvatures.stride);
  backend_.apply(dims, count, Combine{1, diagonal, 1, slope_variances, diagonal});

  const SviClock* clock = backward.clock;
  const View d_mean = sums.gradient(0);
  if (sums.samples > 1)
    backend_.apply(count, dims, Combine{1, d_mean, 1, sums.gradient(1), d_mean});
  backward.mover.step(rows.set, NewtonSteps(backend_, rows.latents, {d_mean}, curvatures),
                      sums.samples > 1 ? &clock->sampled_rate : &clock->latent_rate,
                      &clock->spread_rate);
}

void SampledBound::train_encoder(const Rows& rows, const ChunkSums& sums, double* d_weights) {
  const ChunkLatents& latents = rows.latents;
  const RowArray d_outputs(backend_, layout_.encoder.outputs(), rows.set.count);
  backend_.apply(
      layout_.dims, rows.set.count,
      OutputGradients{sums.gradient(0), sums.gradient(1), sums.normals, latents.factor,
                      latents.pull, latents.precision, side().prior, rows.set, d_outputs});
  encode(rows.tile).backward(d_outputs, d_weights);
}

void SampledBound::add_rows(const Rows& rows, View batch, const SviClock* clock,
                            Backward* backward) {
  const ChunkLatents& latents = rows.latents;
  ChunkSums sums(rows, {batch, mean_.rows}, basis_.rows, is_gaussian());
  if (sums.samples == 1) {
    add_sample(rows, latents.mean, 0, sums, backward);
  } else {
    const View points = sums.points;
    backend_.apply(points.rows, points.cols, DrawNormals{rows.set, seed_, clock, sums.normals});
    for (const Index number : {0, 1}) {
      backend_.apply(points.rows, points.cols,
                     SampleLatents{latents.mean, latents.variance, latents.factor,
                                   latents.factor.given() ? layout_.dims : 0, sums.normals,
                                   number == 0 ? 1.0 : -1.0, points});
      add_sample(rows, points, number, sums, backward);
    }
  }
  rows.tile.entries.add_to_columns(sums.squares.row_range(0, basis_.rows), sums.weights,
                                   sums.batch.a);
  if (is_gaussian()) {
    add_plain_sums(rows, sums.squares.row(basis_.rows), *sums.residuals);
  } else {
    add_site_sums(rows, sums.sites->value, sums.sites->by_beta);
  }
  if (backward && moves_latents_) move_latents(rows, sums, *backward);
  if (backward && layout_.latent == Latent::encoder)
    train_encoder(rows, sums, backward->d_weights[rows.strand].data);
}

void SampledBound::pass(const SviClock* clock, Backward* backward) {
  backend_.fill(batch_, 0);
  backend_.apply(
      mean_.rows, mean_.cols,
      PrepareColumns{{}, spectrum(), mean_, weighted_mean_, weighted_shortfall_, divergence_.data});
  StrandSums batch(strand_count(), backend_, batch_);
  for_each_collected_chunk(
      [&](const Rows& rows) { add_rows(rows, batch[rows.strand], clock, backward); });
  batch.join();
  workers_.sum(View(batch_.data, 1, batch_.size()));
  finish_collecting();
}

void SampledBound::svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                            double* d_globals) {
  const Index size = basis_.rows;
  const Scratch for_mean(backend_, mean_.rows, size);
  const Scratch x(backend_, size, size);
  const Scratch half(backend_, size, size);
  const View d_weights(d_globals + layout_.first_weight(), 1, layout_.encoder.size());
  start_collecting(batch);
  PerStrand<KernelGradient> d_kernels(strand_count(), backend_, size, layout_.kernel);
  backend_.multiply({basis_, prior_.whitener(), rotated_whitener_});
  backend_.multiply({mean_, rotated_whitener_, for_mean});
  backend_.fill(x, 0);
  backend_.fill(d_weights, 0);
  const LatentMover mover(backend_, prior_, side().prior, layout_.latent, layout_.means(parameters),
                          layout_.spreads(parameters));
  StrandSums xs(strand_count(), backend_, x);
  StrandSums weight_sums(strand_count(), backend_, d_weights);
  Backward backward{d_kernels, xs, for_mean, mover, clock, weight_sums};
  pass(clock, &backward);
  xs.join();
  if (moves_latents_) forget_loaded_rows();
  workers_.sum(View(x.data, 1, x.size()));
  workers_.sum(weight_sums.join());
  backend_.multiply({transposed(basis_), x, half});
  backend_.multiply({half, basis_, x});
  finish_gradient(x, d_kernels.join(), d_globals);
}

void SampledBound::expected_errors(const PlainErrors& plain, double* out) {
  backend_.apply(mean_.rows, mean_.cols, SampledErrors{{}, spectrum(), sums_.a, plain, out});
}

void SampledBound::average_moments(const SviClock* clock) {
  backend_.apply(1, moments_.size(),
                 AverageStatistics{clock, batch_.data, batch_scale(), moments_.data});
}

void SampledBound::move_means(const SviClock* clock) {
  const Scratch per_column(backend_, 4, mean_.rows);
  double* slope = per_column.row(0);
  double* squared_norms = per_column.row(1);
  const View totals = per_column.row_range(2, 2);  // The curvature, and the eighth powers.
  backend_.apply(mean_.rows, mean_.cols,
                 MeanDirections{{}, spectrum(), mean_, batch_scale(), sums_.direction, slope});
  backend_.apply(mean_.rows, mean_.cols,
                 RowDots{{}, sums_.direction, sums_.direction, squared_norms});
  backend_.fill(totals, 0);
  StrandSums sums(strand_count(), backend_, totals);
  const BasisColumns posterior = columns();
  for_each_collected_chunk([&](const Rows& rows) {
    const Tile& tile = rows.tile;
    const Entries& entries = tile.entries;
    const PointSample centre(posterior, tile, rows.latents.mean);
    const EntryArray change(entries);
    const EntryArray curvature(entries);
    if (!is_gaussian()) centre.guess_precisions(sites_, curvature);
    entries.to_entries(centre.rotated(), sums_.direction, change);
    entries.apply(
        StepPowers{is_gaussian() ? tile.weights : curvature, tile.observed, change, curvature});
    entries.add_column_totals(curvature, sums[rows.strand].row(0));
    if (!is_gaussian()) entries.add_column_totals(change, sums[rows.strand].row(1));
  });
  workers_.sum(sums.join());
  backend_.apply(mean_.rows, mean_.cols,
                 MoveColumnMeans{sums_.direction, slope, squared_norms, totals.row(0),
                                 is_gaussian() ? nullptr : totals.row(1), column_precisions(),
                                 batch_scale(), clock, mean_});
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
    start_collecting(sample);
    pass(nullptr, nullptr);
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
    start_collecting({0, layout_.rows});
    pass(nullptr, nullptr);
    update_posterior(nullptr);
  }
  start_collecting({0, layout_.rows});
  pass(nullptr, nullptr);
  model.elbo = value();

  backend_.multiply({mean_, basis_, sums_.direction});
  model.inducing_mean = backend_.to_host(sums_.direction);
  model.basis = backend_.to_host(basis_);
  model.spectrum = backend_.to_host(a_);
  const std::vector<double> beta = backend_.to_host(column_precisions(), mean_.rows);
  const DiagonalSpectrum on_host{model.spectrum.view(), beta.data()};
  for (Index d = 0; d < mean_.rows; ++d) {
    for (Index j = 0; j < mean_.cols; ++j) model.spectrum(d, j) = on_host(d, j);
  }
}

}  // namespace gplvm
