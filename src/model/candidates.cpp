#include "model/candidates.hpp"

#include "formulas/catalogues/likelihoods.hpp"
#include "model/likelihood.hpp"

namespace gplvm {

Candidates::Candidates(Backend& backend, const Model& model, Decoder& decoder)
    : backend_(backend),
      beta_(traits_of(model.likelihood).link == Link::identity ? decoder.prior().beta() : nullptr),
      count_(1 + std::min({model.latent_mean.rows, kMost,
                           std::max<Index>(64, kBlockValues / (2 * model.inducing_mean.rows))})),
      mean_(backend, count_, model.inducing.cols),
      variance_(backend, count_, model.inducing.cols),
      costs_(backend, 2, count_),
      for_mean_(decoder.coefficients().for_mean()),
      psi1_(backend, for_mean_.cols, count_),
      normalisers_(backend, for_mean_.rows, count_) {
  Matrix means(count_, mean_.cols);
  Matrix variances(count_, mean_.cols, 1);
  std::vector<double> costs(count_);
  for (Index c = 1; c < count_; ++c) {
    const Index n = (c - 1) * model.latent_mean.rows / (count_ - 1);
    for (Index q = 0; q < mean_.cols; ++q) {
      means(c, q) = model.latent_mean(n, q);
      variances(c, q) = is_point(model.latent) ? kStartingVariance : model.latent_variance(n, q);
      if (q < model.latent_dim() && model.latent != Latent::point)
        costs[c] += means(c, q) * means(c, q) / 2;
    }
  }
  backend.from_host(mean_.data, means.values);
  backend.from_host(variance_.data, variances.values);
  backend.from_host(costs_.data, costs);

  const bool spread = !is_point(model.latent) && decoder.prior().layout().kernel.is_plain_rbf();
  const StatisticsChunk chunk = decoder.prior().chunk({mean_, spread ? View(variance_) : View()});
  backend.copy(chunk.psi1, psi1_);
  const View predictions = normalisers_;
  backend.multiply({for_mean_, psi1_, predictions});
  if (beta_) {
    backend.apply(predictions.rows, count_,
                  MultiplyElements{predictions, predictions, -0.5, false, normalisers_});
    backend.copy(costs_.row_range(0, 1), costs_.row_range(1, 1));
    backend.multiply({ConstView(beta_, 1, normalisers_.rows), normalisers_, costs_.row_range(1, 1),
                      Write::add, Shortcut::none, -1});
    return;
  }
  const Buffer<> offsets = to_device(backend, model.offset);
  backend.apply(
      predictions.rows, count_,
      Normalisers{traits_of(model.likelihood).link, offsets.data, predictions, normalisers_});
  backend.synchronize();
}

void Candidates::choose(const Tile& tile, bool complete, const LatentPrior& prior, RowSet rows,
                        View mean, View log_variance) const {
  const Entries& entries = tile.entries;
  const bool summed = complete && beta_;
  const EntryArray weighted(entries);
  const RowArray fits(backend_, count_, rows.count);
  const RowArray pulls(backend_, psi1_.rows, rows.count);
  const RowArray best(backend_, 1, rows.count);
  if (!summed) {
    entries.apply(WeighEntries{tile.weights, {}, weighted, beta_});
    entries.to_rows(normalisers_, weighted, fits);
  }
  if (tile.link == Link::log)
    backend_.apply(count_, fits.cols, ScaleByExposure{tile.row_offsets, fits});
  entries.apply(WeighEntries{tile.weights, tile.y, weighted, beta_});
  entries.to_rows(for_mean_, weighted, pulls);
  backend_.multiply({transposed(psi1_), pulls, fits, summed ? Write::replace : Write::add});
  backend_.apply(1, rows.count, BestCandidates{{}, fits, costs_.row(summed ? 1 : 0), best.data});
  backend_.apply(rows.count, mean.cols,
                 ChooseStarts{best.data, mean_, variance_, prior, rows, mean, log_variance});
}

}  // namespace gplvm
