#include "model/bound.hpp"

namespace gplvm {

Bound::Bound(const BoundSetting& setting, Index width, std::optional<Index> private_values)
    : backend_(setting.backend),
      observations_(setting.observations),
      layout_(setting.layout),
      workers_{backend_, observations_.shard()},
      prior_(backend_, layout_, setting.jitter),
      likelihood_(setting.likelihood),
      moves_latents_(layout_.mean_width() > 0 && !setting.frozen_latents),
      width_(std::max(
          {width, observations_.chunk_width(), 3 * layout_.inputs(), layout_.dims * layout_.dims})),
      capacity_(std::min(backend_.chunk_rows(width_), round_up(layout_.rows, kRowPadding))),
      gaussian_terms_(backend_, 2, layout_.columns) {
  // Under a prior over time, a row reads neighbours that another strand could be moving.
  const Index strands = private_values && !setting.side.prior.band.given()
                            ? backend_.strands_for(layout_.rows, *private_values)
                            : 1;
  for (Index i = 0; i < strands; ++i) {
    const Index capacity =
        i == 0 ? capacity_ : round_up(divide_up(capacity_, strands), kRowPadding);
    strands_.push_back({{backend_, layout_.latent, layout_.dims, setting.side, capacity},
                        {observations_, capacity},
                        {backend_, layout_.columns}});
  }
}

void Bound::set_parameters(const double* flat) {
  flat_ = flat;
  prior_.set(flat);
}

ChunkLatents Bound::read_latents(const Strand& strand, RowSet rows) {
  if (layout_.latent == Latent::encoder)
    return strand.latent_reader.read(encode(*strand.tile), rows);
  return strand.latent_reader.read(layout_.means(flat_), layout_.spreads(flat_), rows);
}

Rows Bound::load(Index strand, RowSet rows) {
  Strand& own = strands_[strand];
  if (std::exchange(own.loaded, rows) != rows) {
    own.tile = own.reader.read(rows);
    own.latents = read_latents(own, rows);
  }
  return {rows, own.latents, *own.tile, strand};
}

void Bound::forget_loaded_rows() {
  for (Strand& strand : strands_) strand.loaded = {};
}

void Bound::write_parameters(Model& model) {
  unflatten_globals(backend_.to_host(flat_, layout_.global_count()).data(), model);
  if (has_full_covariance(layout_.latent))
    model.latent_covariance = Matrix(layout_.rows, packed_size(layout_.dims));
  if (is_point(layout_.latent)) std::ranges::fill(model.latent_variance.values, 0);
  forget_loaded_rows();
  Strand& own = strands_.front();
  for_each_chunk(layout_.rows, capacity_, [&](Index first, Index count) {
    if (layout_.latent == Latent::encoder) own.tile = own.reader.read({first, count});
    download_latents(backend_, read_latents(own, {first, count}), first, model.latent_mean,
                     model.latent_variance, model.latent_covariance);
  });
}

void Bound::start_collecting(RowSet rows) {
  collected_ = rows;
  forget_loaded_rows();
  strand_count_ = std::min(std::ssize(strands_), backend_.strands_for(rows.count, 0));
  // Without weights, every column has one entry per row.
  const Totals& all = totals();
  const Index summed = (observations_.survey().weighted ? all.row_count : all.counts) - all.data;
  backend_.fill(all.col_range(0, summed), 0);
  backend_.fill(all.col_range(summed, all.cols - summed), static_cast<double>(rows.count));
  for (Index i = 1; i < strand_count_; ++i) backend_.fill(strands_[i].totals, 0);
}

void Bound::add_divergence(const Rows& rows) {
  const ConstView terms = rows.latents.divergence;
  backend_.apply(
      1, terms.size(),
      AddTotal<double>{{}, terms.data, 1, 1, strands_[rows.strand].totals.latent_divergence});
}

void Bound::add_plain_sums(const Rows& rows, const double* psi0, ConstView squares) {
  const Tile& tile = rows.tile;
  const Totals& own = strands_[rows.strand].totals;
  if (observations_.survey().weighted) {
    tile.entries.add_column_totals(squares, own.squares);
    tile.entries.add_column_totals(tile.weights, own.psi0, psi0);
    tile.entries.add_column_totals(tile.observed, own.counts);
  } else {
    backend_.apply(tile.y.rows, tile.y.cols, AddColumnDots{{}, tile.y, tile.y, own.squares});
    backend_.apply(1, rows.set.count, AddTotal<double>{{}, psi0, 1, 1, own.psi0});
  }
  add_divergence(rows);
}

void Bound::add_site_sums(const Rows& rows, ConstView values, ConstView by_beta) {
  const Totals& own = strands_[rows.strand].totals;
  rows.tile.entries.add_column_totals(values, own.data);
  rows.tile.entries.add_column_totals(by_beta, own.data + layout_.columns);
  add_divergence(rows);
}

void Bound::finish_collecting() {
  for (Index i = 1; i < strand_count_; ++i)
    backend_.apply(1, totals().cols, Combine{1, totals(), 1, strands_[i].totals, totals()});
  workers_.sum(totals());
  all_collected_ = workers_.shard.alone() ? static_cast<double>(collected_.count)
                                          : backend_.to_host(totals().row_count, 1)[0];
}

void Bound::evaluate(double* out) {
  if (is_gaussian()) {
    const Scratch errors(backend_, 1, layout_.columns);
    expected_errors({totals().squares, totals().psi0, observations_.survey().weighted ? 1 : 0},
                    errors.data);
    backend_.apply(1, layout_.columns,
                   GaussianColumnTerms{prior_.beta(), errors.data, counts(), gaussian_terms_.row(0),
                                       gaussian_terms_.row(1)});
  }
  const ConstView divergence = inducing_divergence();
  backend_.apply(1, layout_.columns + divergence.cols,
                 TotalBound{{},
                            layout_.columns,
                            column_terms(),
                            divergence.data,
                            totals().latent_divergence,
                            totals().row_count,
                            static_cast<double>(workers_.shard.all_rows()),
                            out});
}

double Bound::value() {
  const Scratch result(backend_, 1, 1);
  evaluate(result.data);
  return backend_.to_host(result.data, 1)[0] + observations_.log_jacobian();
}

void Bound::finish_gradient(ConstView x, KernelGradient& d_kernel, double* d_globals) {
  workers_.sum(d_kernel);
  prior_.finish_gradient(x, d_kernel, d_globals);
}

void Bound::noise_gradient(double* d_globals) {
  backend_.apply(
      layout_.noise_count, layout_.columns / layout_.noise_count,
      NoiseGradient{
          {}, prior_.beta(), column_terms() + layout_.columns, d_globals + layout_.first_noise()});
}

Psi0Cotangent::Psi0Cotangent(const Tile& tile, const double* beta)
    : RowArray(tile.entries.backend(), 1, tile.entries.rows()) {
  Backend& backend = tile.entries.backend();
  const Index columns = tile.entries.columns();
  if (tile.weights.given()) {
    tile.entries.to_rows({beta, columns, 1}, tile.weights, *this);
    backend.copy(View(*this), View(*this), Part::all, -0.5);
    return;
  }
  const Scratch total(backend, 1, 1);
  backend.fill(total, 0);
  backend.apply(1, columns, AddTotal<double>{{}, beta, 1, -0.5, total.data});
  backend.apply(1, cols, Fill<double>{*this, 0, total.data});
}

}  // namespace gplvm
