#include "model/bound.hpp"

namespace gplvm {

Bound::Bound(const BoundSetting& setting, Index width)
    : backend_(setting.backend),
      observations_(setting.observations),
      layout_(setting.layout),
      workers_{backend_, observations_.shard()},
      prior_(backend_, layout_, setting.jitter),
      likelihood_(setting.likelihood),
      moves_latents_(layout_.mean_width() > 0 && !setting.frozen_latents),
      capacity_(std::min(
          backend_.chunk_rows(std::max({width, observations_.chunk_width(), 3 * layout_.inputs(),
                                        layout_.dims * layout_.dims})),
          round_up(layout_.rows, kRowPadding))),
      latent_reader_(backend_, layout_.latent, layout_.dims, setting.side, capacity_),
      reader_(observations_, capacity_),
      totals_(backend_, layout_.columns),
      gaussian_terms_(backend_, 2, layout_.columns) {}

void Bound::set_parameters(const double* flat) {
  flat_ = flat;
  prior_.set(flat);
}

ChunkLatents Bound::read_latents(RowSet rows) {
  if (layout_.latent == Latent::encoder) return latent_reader_.read(encode(*tile_), rows);
  return latent_reader_.read(layout_.means(flat_), layout_.spreads(flat_), rows);
}

Rows Bound::load(RowSet rows) {
  if (std::exchange(loaded_, rows) != rows) {
    tile_ = reader_.read(rows);
    latents_ = read_latents(rows);
  }
  return {rows, latents_, *tile_};
}

void Bound::write_parameters(Model& model) {
  unflatten_globals(backend_.to_host(flat_, layout_.global_count()).data(), model);
  if (has_full_covariance(layout_.latent))
    model.latent_covariance = Matrix(layout_.rows, packed_size(layout_.dims));
  if (is_point(layout_.latent)) std::ranges::fill(model.latent_variance.values, 0);
  forget_loaded_rows();
  for_each_chunk(layout_.rows, capacity_, [&](Index first, Index count) {
    if (layout_.latent == Latent::encoder) tile_ = reader_.read({first, count});
    download_latents(backend_, read_latents({first, count}), first, model.latent_mean,
                     model.latent_variance, model.latent_covariance);
  });
}

void Bound::start_collecting(RowSet rows) {
  collected_ = rows;
  forget_loaded_rows();
  // Without weights, every column has one entry per row.
  const Index summed =
      (observations_.survey().weighted ? totals_.row_count : totals_.counts) - totals_.data;
  backend_.fill(totals_.col_range(0, summed), 0);
  backend_.fill(totals_.col_range(summed, totals_.cols - summed), static_cast<double>(rows.count));
}

void Bound::add_divergence(const Rows& rows) {
  const ConstView terms = rows.latents.divergence;
  backend_.apply(1, terms.size(),
                 AddTotal<double>{{}, terms.data, 1, 1, totals_.latent_divergence});
}

void Bound::add_plain_sums(const Rows& rows, const double* psi0, ConstView squares) {
  const Tile& tile = rows.tile;
  if (observations_.survey().weighted) {
    tile.entries.add_column_totals(squares, totals_.squares);
    tile.entries.add_column_totals(tile.weights, totals_.psi0, psi0);
    tile.entries.add_column_totals(tile.observed, totals_.counts);
  } else {
    backend_.apply(tile.y.rows, tile.y.cols, AddColumnDots{{}, tile.y, tile.y, totals_.squares});
    backend_.apply(1, rows.set.count, AddTotal<double>{{}, psi0, 1, 1, totals_.psi0});
  }
  add_divergence(rows);
}

void Bound::add_site_sums(const Rows& rows, ConstView values, ConstView by_beta) {
  rows.tile.entries.add_column_totals(values, totals_.data);
  rows.tile.entries.add_column_totals(by_beta, totals_.data + layout_.columns);
  add_divergence(rows);
}

void Bound::finish_collecting() {
  workers_.sum(totals_);
  all_collected_ = workers_.shard.alone() ? static_cast<double>(collected_.count)
                                          : backend_.to_host(totals_.row_count, 1)[0];
}

void Bound::evaluate(double* out) {
  if (is_gaussian()) {
    const Scratch errors(backend_, 1, layout_.columns);
    expected_errors({totals_.squares, totals_.psi0, observations_.survey().weighted ? 1 : 0},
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
                            totals_.latent_divergence,
                            totals_.row_count,
                            static_cast<double>(workers_.shard.all_rows()),
                            out});
}

double Bound::value() {
  const Scratch result(backend_, 1, 1);
  evaluate(result.data);
  return backend_.to_host(result.data, 1)[0] + observations_.log_jacobian();
}

void Bound::finish_gradient(ConstView x, RbfGradientSum& d_kernel, double* d_globals) {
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
