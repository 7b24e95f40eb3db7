#include "model/bound.hpp"

namespace gplvm {

Bound::Bound(const BoundSetting& setting, Index width)
    : backend_(setting.backend),
      observations_(setting.observations),
      layout_(setting.layout),
      workers_{backend_, observations_.shard()},
      prior_(backend_, layout_, setting.jitter),
      chunk_mean_(backend_,
                  std::min(backend_.chunk_rows(
                               std::max({width, observations_.chunk_width(), 3 * layout_.dims})),
                           round_up(layout_.rows, kRowPadding)),
                  layout_.dims),
      chunk_variance_(backend_, chunk_mean_.rows, layout_.dims),
      chunk_divergence_(backend_, chunk_mean_.rows, layout_.dims),
      reader_(observations_, chunk_mean_.rows),
      totals_(backend_, 1, 3 * layout_.columns + 2),
      latent_divergence_(totals_.data + layout_.columns),
      weight_totals_(latent_divergence_ + 1),
      row_count_(weight_totals_ + 2 * layout_.columns),
      errors_(backend_, 1, layout_.columns) {}

void Bound::set_parameters(const double* flat) {
  flat_ = flat;
  prior_.set(flat);
}

Rows Bound::load(RowSet rows) {
  if (std::exchange(loaded_, rows) != rows) {
    tile_ = reader_.read(rows);
    backend_.apply(rows.count, layout_.dims,
                   ReadLatents{layout_.means(flat_), layout_.log_variances(flat_), rows,
                               chunk_mean_, chunk_variance_, chunk_divergence_});
  }
  return {rows,
          {chunk_mean_.row_range(0, rows.count), chunk_variance_.row_range(0, rows.count)},
          *tile_};
}

void Bound::start_collecting(RowSet rows) {
  collected_ = rows;
  forget_loaded_rows();
  // Without weights, every column has one entry per row.
  const Index summed =
      (observations_.survey().weighted ? row_count_ : weight_totals_) - totals_.data;
  backend_.fill(totals_.col_range(0, summed), 0);
  backend_.fill(totals_.col_range(summed, totals_.cols - summed), static_cast<double>(rows.count));
}

void Bound::add_plain_sums(const Rows& rows, ConstView squares) {
  const Tile& tile = rows.tile;
  if (observations_.survey().weighted) {
    tile.entries.add_column_totals(squares, totals_.data);
    tile.entries.add_column_totals(tile.weights, weight_totals_);
    tile.entries.add_column_totals(tile.observed, weight_totals_ + layout_.columns);
  } else {
    backend_.apply(tile.y.rows, tile.y.cols, AddColumnSquares{{}, tile.y, totals_.data});
  }
  backend_.apply(1, rows.latents.mean.size(),
                 AddTotal<double>{{}, chunk_divergence_.data, 1, 1, latent_divergence_});
}

void Bound::finish_collecting() {
  workers_.sum(totals_);
  all_collected_ = workers_.shard.alone() ? static_cast<double>(collected_.count)
                                          : backend_.to_host(row_count_, 1)[0];
}

void Bound::evaluate(double* out) {
  expected_errors({totals_.data, weight_totals_, prior_.kernel().signal_variance}, errors_.data);
  const ConstView divergence = inducing_divergence();
  backend_.apply(1, layout_.columns + divergence.cols,
                 TotalBound{{},
                            layout_.columns,
                            prior_.beta(),
                            errors_.data,
                            counts(),
                            divergence.data,
                            latent_divergence_,
                            row_count_,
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
  // Psi0 is the signal variance in every row.
  const Scratch total(backend_, 1, 1);
  backend_.apply(1, layout_.columns,
                 RowDots{{},
                         {prior_.beta(), 1, layout_.columns},
                         {weight_totals_, 1, layout_.columns},
                         total.data});
  backend_.apply(1, 1, AddTotal<double>{{}, total.data, 1, -0.5, d_kernel.signal_variance});
  prior_.finish_gradient(x, d_kernel, d_globals);
}

void Bound::noise_gradient(double* d_globals) {
  backend_.apply(
      layout_.noise_count, layout_.columns / layout_.noise_count,
      NoiseGradient{{}, prior_.beta(), errors_.data, counts(), d_globals + layout_.first_noise()});
}

}  // namespace gplvm
