#include "model/point_sample.hpp"

#include "formulas/catalogues/likelihoods.hpp"

namespace gplvm {
namespace {

SiteInputs site_inputs(const Tile& tile, const SiteModel& model) {
  return {tile.y,          tile.observed, model.beta, model.degrees_of_freedom, tile.column_offsets,
          tile.row_offsets};
}

}  // namespace

SiteTotals::SiteTotals(const Tile& tile)
    : value(tile.entries), by_beta(tile.entries), precision(tile.entries) {
  for (const View array : {View(value), View(by_beta), View(precision)})
    tile.entries.apply(WeighEntries{tile.observed, {}, array, nullptr, 0});
}

PointSample::PointSample(const BasisColumns& columns, const Tile& tile, ConstView points)
    : backend_(tile.entries.backend()),
      columns_(columns),
      tile_(tile),
      chunk_(backend_, columns.kernel, points),
      rotated_(backend_, columns.mean.cols, points.rows) {
  backend_.multiply({columns.rotated_whitener, chunk_.features(), rotated_});
}

void PointSample::add_squares(double share, View out) const {
  const View last = out.row_range(rotated_.rows, 1);
  backend_.apply(rotated_.rows, out.cols, MultiplyElements{rotated_, rotated_, share, true, out});
  backend_.apply(1, out.cols, Combine{1, last, share, {chunk_.diagonal(), 1, out.cols}, last});
}

void PointSample::find_sites(const SiteModel& model, double share, View slopes, View precisions,
                             const SiteTotals& totals) const {
  const Entries& entries = tile_.entries;
  const RowArray negated_squares(backend_, rotated_.rows + 1, rotated_.cols);
  backend_.fill(negated_squares, 0);
  add_squares(-1, negated_squares);
  entries.to_entries(rotated_, columns_.mean, slopes);
  entries.to_entries(negated_squares, columns_.weighted_shortfall, precisions);
  Likelihoods::with(static_cast<int>(model.likelihood), [&]<class L> {
    entries.apply(FindSites<L>{site_inputs(tile_, model),
                               slopes,
                               precisions,
                               share,
                               {totals.value, totals.by_beta, totals.precision}});
  });
}

void PointSample::guess_precisions(const SiteModel& model, View precisions) const {
  tile_.entries.to_entries(rotated_, columns_.mean, precisions);
  Likelihoods::with(static_cast<int>(model.likelihood), [&]<class L> {
    tile_.entries.apply(GuessPrecisions<L>{site_inputs(tile_, model), precisions});
  });
}

void PointSample::backward(ConstView slopes, ConstView shortfalls, double share, View x,
                           View d_points, KernelGradient& d_kernel) const {
  const Index size = rotated_.rows;
  const Index count = rotated_.cols;
  const RowArray d_rotated(backend_, size, count);
  const RowArray d_features(backend_, size, count);
  const RowArray d_diagonal(backend_, 1, count);
  tile_.entries.to_rows(columns_.weighted_mean, slopes, d_rotated);
  backend_.apply(size, count, MultiplyElements{shortfalls, rotated_, share, true, d_rotated});
  backend_.copy(shortfalls.row_range(size, 1), d_diagonal, Part::all, share / 2);
  if (x.given()) backend_.multiply({d_rotated, transposed(rotated_), x, Write::add});
  backend_.multiply({transposed(columns_.rotated_whitener), d_rotated, d_features});
  chunk_.backward(d_features, d_diagonal.data, d_points, false, d_kernel);
}

}  // namespace gplvm
