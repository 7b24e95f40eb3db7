#include "ops/weighted_statistics.hpp"

#include <fmt/format.h>

#include <utility>

#include "ops/packed.hpp"

namespace gplvm {
namespace {

Index checked_pair_count(Index inducing_count) {
  if (inducing_count > kMaxWeightedInducing) {
    throw InvalidArgument(
        fmt::format("inducing must be at most {} for predictions and per-entry weights, not {}",
                    kMaxWeightedInducing, inducing_count));
  }
  return packed_size(inducing_count);
}

}  // namespace

RowTerms::RowTerms(Backend& backend, ConstView inducing, ConstView whitener)
    : backend_(backend),
      inducing_(inducing),
      whitener_(whitener),
      indices_(backend, 2, checked_pair_count(whitener.rows)),
      pairs_{indices_.row(0), indices_.row(1)},
      squares_(backend, indices_.cols, inducing.cols) {
  backend.apply(whitener.rows, whitener.rows, ListPairs{inducing, pairs_, squares_});
}

void RowTerms::find(const StatisticsChunk& chunk, View out) const {
  const View remainder = out.row_range(pair_count(), pair_count());
  if (chunk.points) {
    backend_.fill(remainder, 0);
  } else {
    backend_.multiply(
        {squares_, chunk.for_psi2->rate(), remainder, Write::replace, Shortcut::none, -1});
  }
  backend_.apply(pair_count(), out.cols,
                 FinishRowTerms{pairs_, chunk.whitened, chunk.features, out, remainder});
}

void RowTerms::backward(const StatisticsChunk& chunk, ConstView d_terms, ConstView d_psi1,
                        ChunkGradients<double> out, bool for_inducing) const {
  const Index rows = d_terms.cols;
  const Index size = whitener_.rows;
  const RowArray storage(backend_, chunk.points ? 1 : pair_count(), rows);
  const View by_log_features(storage.data, pair_count(), rows, chunk.points ? 0 : storage.stride);
  const RowArray d_rate(backend_, inducing_.cols, rows);
  if (chunk.points) {
    backend_.fill(storage, 0);
  } else {
    const ConstView rate = chunk.for_psi2->rate();
    const RowArray decay(backend_, pair_count(), rows);
    const Scratch d_squares(backend_, pair_count(), rate.rows);
    backend_.multiply({squares_, rate, decay, Write::replace, Shortcut::none, -1});
    backend_.apply(
        pair_count(), rows,
        RowTermGradients{pairs_, chunk.features, d_terms.row_range(pair_count(), pair_count()),
                         by_log_features, decay});
    backend_.multiply({transposed(squares_), decay, d_rate, Write::replace, Shortcut::none, -1});
    if (for_inducing) {
      backend_.multiply({decay, transposed(rate), d_squares, Write::replace, Shortcut::none, -1});
      backend_.apply(size, rate.rows,
                     InducingFromSquares{inducing_, d_squares, out.kernel.inducing});
    }
  }

  const RowArray d_whitened(backend_, size, rows);
  const RowArray d_features(backend_, size, rows);
  const RowArray d_log_features(backend_, size, rows);
  backend_.apply(size, rows,
                 CollectPairGradients{
                     {}, chunk.whitened, d_terms, by_log_features, d_whitened, d_log_features});
  backend_.multiply(
      {transposed(whitener_), d_whitened, d_features, Write::replace, Shortcut::left_is_upper});
  if (chunk.points) return chunk.backward_at_points(d_psi1, d_features, out);
  chunk.backward(d_psi1, out);
  chunk.for_psi2->backward({Layout::feature_major, chunk.features, d_features, d_log_features}, out,
                           d_rate);
}

void RowTerms::whiten(ConstView sums, View a) const {
  transform_packed(backend_, whitener_, Shortcut::left_is_lower, Packing::values,
                   sums.col_range(pair_count(), pair_count()), a, sums.col_range(0, pair_count()));
}

void RowTerms::complete_cotangents(View d_sums) const {
  transform_packed(backend_, transposed(whitener_), Shortcut::left_is_upper, Packing::cotangents,
                   d_sums.col_range(0, pair_count()), d_sums.col_range(pair_count(), pair_count()));
}

WeightedSum::WeightedSum(Backend& backend, const RowTerms& terms, Index groups, Index columns)
    : terms_(terms),
      storage_(backend, 1, size_for(terms.whitener().rows, groups, columns)),
      sums_(storage_.data, groups, 2 * terms.pair_count()),
      projection_(storage_.data + groups * sums_.cols, columns, terms.whitener().rows) {}

void WeightedSum::add(const StatisticsChunk& chunk, const WeightedTile& tile) {
  const RowArray row_terms(terms_.backend(), sums_.cols, tile.columns.rows());
  terms_.find(chunk, row_terms);
  tile.groups.add_to_columns(row_terms, tile.weights, sums_);
  tile.columns.add_to_columns(chunk.psi1, tile.weighted_y, projection_);
}

void WeightedSum::finish(const WeightedStatistics<double>& out) {
  terms_.whiten(sums_, out.a);
  terms_.backend().multiply({projection_, transposed(terms_.whitener()), out.b});
}

WeightedVjp::WeightedVjp(const RowTerms& terms, const WeightedStatistics<const double>& d_out)
    : terms_(terms),
      d_out_(d_out),
      d_sums_(terms.backend(), d_out.a.rows, 2 * terms.pair_count()),
      d_projection_(terms.backend(), d_out.b.rows, d_out.b.cols) {
  terms.backend().copy(d_out.a, d_sums_.col_range(0, terms.pair_count()));
  terms.complete_cotangents(d_sums_);
  terms.backend().multiply({d_out.b, terms.whitener(), d_projection_});
}

void WeightedVjp::add(const StatisticsChunk& chunk, const WeightedTile& tile,
                      ChunkGradients<double> out) const {
  const RowArray d_terms(terms_.backend(), d_sums_.cols, tile.columns.rows());
  const RowArray d_psi1(terms_.backend(), d_projection_.cols, tile.columns.rows());
  tile.groups.to_rows(d_sums_, tile.weights, d_terms);
  tile.columns.to_rows(d_projection_, tile.weighted_y, d_psi1);
  terms_.backward(chunk, d_terms, d_psi1, out);
}

void WeightedVjp::entry_gradients(const StatisticsChunk& chunk, const WeightedTile& tile,
                                  View d_weights, View d_weighted_y) const {
  tile.columns.to_entries(chunk.psi1, d_projection_, d_weighted_y);
  if (!d_weights.given()) return;
  const RowArray row_terms(terms_.backend(), d_sums_.cols, tile.columns.rows());
  terms_.find(chunk, row_terms);
  tile.groups.to_entries(row_terms, d_sums_, d_weights);
}

void WeightedVjp::whitening_cotangent(const WeightedStatistics<const double>& value, View x) const {
  terms_.backend().multiply({transposed(d_out_.b), value.b, x});
  add_packed_products(terms_.backend(), d_out_.a, value.a, x);
}

ColumnCoefficients::ColumnCoefficients(const RowTerms& terms, ConstView mean,
                                       Covariances covariances)
    : terms_(terms),
      mean_(mean),
      covariances_(std::move(covariances)),
      for_mean_(terms.backend(), mean.rows, mean.cols),
      block_(terms.backend(),
             std::clamp<Index>(kBlockValues / (2 * terms.pair_count()), 1, mean.rows),
             2 * terms.pair_count()) {
  terms.backend().multiply({mean, terms.whitener(), for_mean_});
}

void ColumnCoefficients::for_each_block(const std::function<void(Index, ConstView)>& visit) {
  for_each_chunk(mean_.rows, block_.rows, [&](Index first, Index count) {
    const View block = block_.row_range(0, count);
    if (held_ != first) {
      held_ = first;
      const View whitened = block.col_range(0, terms_.pair_count());
      covariances_(first, whitened);
      terms_.backend().apply(count, whitened.cols,
                             SecondMomentCoefficients{terms_.pairs(), mean_.row_range(first, count),
                                                      whitened, whitened});
      terms_.complete_cotangents(block);
    }
    visit(first, block);
  });
}

void predict_means(ConstView for_mean, const RowExpectations& expectations, const Entries& entries,
                   View out) {
  Backend& backend = entries.backend();
  for_each_chunk_in_strands(
      backend, backend.strands_for(entries.rows(), 0), entries.rows(),
      std::max(for_mean.cols, 3 * kMaxLatentDim), [&](Index, Index first, Index count) {
        const RowArray psi1(backend, for_mean.cols, count);
        backend.fill(psi1, 0);
        expectations(first, count, [&](const StatisticsChunk& chunk, double share) {
          backend.apply(psi1.rows, count, Combine{share, chunk.psi1, 1, psi1, psi1});
        });
        entries.part(first, count).to_entries(psi1, for_mean, entries.part_of(out, first, count));
      });
}

void predict_moments(const RowTerms& terms, ColumnCoefficients& coefficients,
                     const RowExpectations& expectations, const Entries& entries,
                     const EntryMoments<double>& out) {
  Backend& backend = terms.backend();
  coefficients.for_each_block([&](Index first_column, ConstView block) {
    const auto predict_chunk = [&](Index, Index first, Index count) {
      const RowArray row_terms(backend, block.cols, count);
      const RowArray psi1(backend, terms.whitener().rows, count);
      const RowArray psi0(backend, 1, count);
      bool started = false;
      expectations(first, count, [&](const StatisticsChunk& chunk, double share) {
        const auto add = [&](ConstView from, View to) {
          if (!started) return backend.copy(from, to, Part::all, share);
          backend.apply(to.rows, count, Combine{share, from, 1, to, to});
        };
        if (chunk.points) {
          if (!started) backend.fill(row_terms, 0);
          backend.apply(terms.pair_count(), count,
                        AddPointTerms{terms.pairs(), chunk.whitened, share, row_terms});
        } else {
          terms.find(chunk, row_terms);
        }
        add(chunk.psi1, psi1);
        add({chunk.psi0, 1, count}, psi0);
        started = true;
      });
      const Entries part = entries.part(first, count);
      const View mean = entries.part_of(out.mean, first, count);
      const View variance = entries.part_of(out.variance, first, count);
      part.to_entries(row_terms, block, variance, Write::replace, first_column);
      part.to_entries(psi1, coefficients.for_mean().row_range(first_column, block.rows), mean,
                      Write::replace, first_column);
      if (first_column + block.rows == entries.columns())
        part.apply(FinishVariance{mean, variance, psi0.data});
    };
    for_each_chunk_in_strands(backend, backend.strands_for(entries.rows(), 0), entries.rows(),
                              terms.width(), predict_chunk);
  });
}

}  // namespace gplvm
