#include "model/embedding_terms.hpp"

#include "model/bound.hpp"
#include "model/point_sample.hpp"

namespace gplvm {
namespace {

/// A Gaussian term is linear in a row's Psi statistics. These are the factors of Psi0 and Psi1.
struct LinearFactors {
  LinearFactors(Decoder& decoder, const Tile& tile)
      : psi0(tile, decoder.prior().beta()),
        psi1(tile.entries.backend(), decoder.prior().whitener().rows, psi0.cols) {
    const EntryArray weighted(tile.entries);
    tile.entries.apply(WeighEntries{tile.weights, tile.y, weighted, decoder.prior().beta()});
    tile.entries.to_rows(decoder.coefficients().for_mean(), weighted, psi1);
  }

  Psi0Cotangent psi0;
  RowArray<> psi1;
};

/// Complete rows share the factors of Psi2, so the fused pair kernel serves them.
class CompleteTerms final : public EmbeddingTerms {
 public:
  CompleteTerms(Decoder& decoder, const Observations& observations, bool at_points)
      : backend_(observations.backend()),
        decoder_(decoder),
        prior_(decoder.prior()),
        width_(std::max({prior_.whitener().rows * (at_points ? prior_.layout().dims + 1 : 1),
                         observations.chunk_width(), 3 * prior_.layout().inputs(),
                         prior_.layout().dims * prior_.layout().dims})),
        means_(backend_, 2 * decoder.mean().cols, decoder.mean().rows),
        d_a_(backend_, decoder.mean().cols, decoder.mean().cols),
        curvature_(backend_, prior_, find_factors()),
        vjp_(backend_, prior_.whitener(), {d_a_, means_.row_range(d_a_.rows, d_a_.rows)}) {}

  Index chunk_rows() const override { return backend_.chunk_rows(width_); }

  void with_tile(const Tile& tile, const Use& use) const override {
    const LinearFactors factors(decoder_, tile);
    use([&](const Latents<const double>& latents, double* values, const Latents<double>& gradient,
            View curvatures) {
      const StatisticsChunk chunk = prior_.chunk(latents);
      KernelGradient unused(backend_, d_a_.rows, prior_.layout().kernel);
      vjp_.add_given(chunk, factors.psi1, {gradient, values, unused, false, factors.psi0.data});
      curvature_.find(chunk, curvatures);
    });
  }

 private:
  /// Gives the inducing means, M x D.
  ConstView find_factors() const {
    const Index size = d_a_.rows;
    const View plain = means_.row_range(0, size);
    const View weighted = means_.row_range(size, size);
    const Scratch covariance(backend_, size, size);
    backend_.apply(size, plain.cols, Transpose{decoder_.mean(), plain, false});
    backend_.apply(size, plain.cols, ScaleColumns{plain, prior_.beta(), weighted});
    decoder_.sum_covariances(covariance);
    find_gradient_of_a(backend_, prior_.beta(), {plain, weighted}, covariance, d_a_);
    return plain;
  }

  Backend& backend_;
  Decoder& decoder_;
  const Prior& prior_;
  Index width_;
  Scratch<> means_;
  Scratch<> d_a_;
  SharedCurvature curvature_;
  StatisticsVjp vjp_;
};

/// Each row with holes has its own factors of Psi2, for which its columns are summed once.
class MaskedTerms final : public EmbeddingTerms {
 public:
  MaskedTerms(Decoder& decoder, const Observations& observations)
      : backend_(observations.backend()), decoder_(decoder), observations_(observations) {
    // A lone block is kept, after which strands only read it.
    if (decoder.coefficients().fits_in_one_block())
      decoder.coefficients().for_each_block([](Index, ConstView) {});
  }

  bool allows_strands() const override { return decoder_.coefficients().fits_in_one_block(); }

  Index chunk_rows() const override {
    const Index width =
        std::max(2 * decoder_.terms().pair_count(),
                 entry_curvature_width(observations_, decoder_.prior().layout().dims));
    // Coefficients that come in blocks are worked out again for every tile, so tiles are then
    // large.
    return std::max(backend_.chunk_rows(width),
                    decoder_.coefficients().fits_in_one_block() ? 0 : kBlockValues / (2 * width));
  }
  double steps_worth_a_tile() const override {
    if (!allows_strands()) return SettleTrials::kMostTrials;
    return 0.5 + static_cast<double>(observations_.chunk_width()) / 128;
  }

  void with_tile(const Tile& tile, const Use& use) const override {
    const Prior& prior = decoder_.prior();
    const Entries& entries = tile.entries;
    const LinearFactors factors(decoder_, tile);
    const RowArray d_terms(backend_, 2 * decoder_.terms().pair_count(), entries.rows());
    const EntryArray weighted(entries);
    entries.apply(WeighEntries{tile.weights, {}, weighted, prior.beta(), -0.5});
    decoder_.coefficients().for_each_block([&](Index first_column, ConstView block) {
      entries.to_rows(block, weighted, d_terms, first_column == 0 ? Write::replace : Write::add,
                      first_column);
    });
    use([&](const Latents<const double>& latents, double* values, const Latents<double>& gradient,
            View curvatures) {
      const StatisticsChunk chunk = prior.chunk(latents);
      KernelGradient unused(backend_, factors.psi1.rows, prior.layout().kernel);
      decoder_.terms().backward(chunk, d_terms, factors.psi1,
                                {gradient, values, unused, false, factors.psi0.data}, false);
      find_entry_curvatures(entries, tile.weights, prior.beta(), prior.layout().dims,
                            slopes_of(chunk), decoder_.coefficients().for_mean(), curvatures);
    });
  }

 private:
  Backend& backend_;
  Decoder& decoder_;
  const Observations& observations_;
};

class SiteTerms final : public EmbeddingTerms {
 public:
  SiteTerms(const Model& model, Decoder& decoder, const Observations& observations)
      : backend_(observations.backend()),
        decoder_(decoder),
        width_(std::max(model.inducing.rows + 1,
                        entry_curvature_width(observations, model.latent_dim()))),
        sites_{model.likelihood, decoder.prior().beta(), model.degrees_of_freedom},
        rotated_whitener_(backend_, model.basis.rows, model.basis.rows),
        mean_(backend_, model.inducing_mean.rows, model.basis.rows),
        shortfall_(backend_, mean_.rows, mean_.cols + 1),
        ones_(backend_, mean_.rows, 1),
        columns_{decoder.prior().kernel(), rotated_whitener_, mean_, mean_, shortfall_} {
    backend_.multiply({decoder.basis(), decoder.prior().whitener(), rotated_whitener_});
    backend_.multiply({decoder.mean(), transposed(decoder.basis()), mean_});
    backend_.fill(ones_, 1);
    backend_.fill(shortfall_, -1);
    const View shortfall = shortfall_.col_range(0, mean_.cols);
    backend_.apply(mean_.rows, mean_.cols,
                   Combine{-1, shortfall, -1, decoder.spectrum(), shortfall});
  }

  Index chunk_rows() const override { return backend_.chunk_rows(width_); }
  void with_tile(const Tile& tile, const Use& use) const override {
    use([&](const auto&... arguments) { evaluate(tile, arguments...); });
  }

 private:
  void evaluate(const Tile& tile, const Latents<const double>& latents, double* values,
                const Latents<double>& gradient, View curvatures) const {
    const Entries& entries = tile.entries;
    const ParameterLayout& layout = decoder_.prior().layout();
    const PointSample sample(columns_, tile, latents.mean);
    const SiteTotals totals(tile);
    const EntryArray slopes(entries);
    const EntryArray precisions(entries);
    const RowArray shortfalls(backend_, shortfall_.cols, entries.rows());
    KernelGradient unused(backend_, mean_.cols, layout.kernel);
    sample.find_sites(sites_, 1, slopes, precisions, totals);
    entries.to_rows(ones_, totals.value, View(values, 1, entries.rows()));
    entries.to_rows(shortfall_, precisions, shortfalls);
    sample.backward(slopes, shortfalls, 1, {}, gradient.mean, unused);
    find_entry_curvatures(
        entries, totals.precision, nullptr, layout.dims,
        [&](Index q, View out) { sample.chunk().slopes(q, out); },
        decoder_.coefficients().for_mean(), curvatures);
  }

  Backend& backend_;
  Decoder& decoder_;
  Index width_;
  SiteModel sites_;
  Scratch<> rotated_whitener_;
  Scratch<> mean_;
  Scratch<> shortfall_;
  Scratch<> ones_;
  BasisColumns columns_;
};

}  // namespace

std::unique_ptr<EmbeddingTerms> embedding_terms(const Model& model, Decoder& decoder,
                                                const Observations& observations, bool complete,
                                                bool at_points) {
  if (model.likelihood != Likelihood::gaussian)
    return std::make_unique<SiteTerms>(model, decoder, observations);
  if (complete) return std::make_unique<CompleteTerms>(decoder, observations, at_points);
  return std::make_unique<MaskedTerms>(decoder, observations);
}

}  // namespace gplvm
