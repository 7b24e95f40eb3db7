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
      prior_costs_(backend, 1, count_),
      predictions_(backend, model.inducing_mean.rows, count_),
      normalisers_(backend, predictions_.rows, count_) {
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
  backend.from_host(prior_costs_.data, costs);

  const bool spread = !is_point(model.latent) && decoder.prior().layout().kernel.is_plain_rbf();
  const StatisticsChunk chunk = decoder.prior().chunk({mean_, spread ? View(variance_) : View()});
  backend.multiply({decoder.coefficients().for_mean(), chunk.psi1, predictions_});
  if (beta_) {
    backend.apply(predictions_.rows, count_,
                  MultiplyElements{predictions_, predictions_, -0.5, false, normalisers_});
    return;
  }
  const Buffer<> offsets = to_device(backend, model.offset);
  backend.apply(
      predictions_.rows, count_,
      Normalisers{traits_of(model.likelihood).link, offsets.data, predictions_, normalisers_});
  backend.synchronize();
}

void Candidates::choose(const Tile& tile, const LatentPrior& prior, View mean,
                        View log_variance) const {
  const Entries& entries = tile.entries;
  const EntryArray weighted(entries);
  const RowArray fits(backend_, count_, entries.rows());
  entries.apply(WeighEntries{tile.weights, {}, weighted, beta_});
  entries.to_rows(normalisers_, weighted, fits);
  if (tile.link == Link::log)
    backend_.apply(count_, fits.cols, ScaleByExposure{tile.row_offsets, fits});
  entries.apply(WeighEntries{tile.weights, tile.y, weighted, beta_});
  entries.to_rows(predictions_, weighted, fits, Write::add);
  backend_.apply(
      1, entries.rows(),
      ChooseStarts{fits, prior_costs_.data, mean_, variance_, prior, mean, log_variance});
}

}  // namespace gplvm
