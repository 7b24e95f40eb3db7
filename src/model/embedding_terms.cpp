#include "model/embedding_terms.hpp"

#include "model/bound.hpp"
#include "model/point_sample.hpp"

namespace gplvm {
namespace {

/// A row's term is linear in its Psi statistics, so the columns are summed once.
class GaussianTerms final : public EmbeddingTerms {
 public:
  GaussianTerms(Decoder& decoder, const Tile& tile)
      : backend_(tile.entries.backend()),
        decoder_(decoder),
        tile_(tile),
        d_psi0_(tile, decoder.prior().beta()),
        d_psi1_(backend_, decoder.prior().whitener().rows, d_psi0_.cols),
        d_terms_(backend_, 2 * decoder.terms().pair_count(), d_psi0_.cols) {
    const Entries& entries = tile.entries;
    const EntryArray weighted(entries);
    entries.apply(WeighEntries{tile.weights, tile.y, weighted, decoder.prior().beta()});
    entries.to_rows(decoder.coefficients().for_mean(), weighted, d_psi1_);
    entries.apply(WeighEntries{tile.weights, {}, weighted, decoder.prior().beta(), -0.5});
    decoder.coefficients().for_each_block([&](Index first_column, ConstView block) {
      entries.to_rows(block, weighted, d_terms_, first_column == 0 ? Write::replace : Write::add,
                      first_column);
    });
  }

  void evaluate(const Latents<const double>& latents, double* values,
                const Latents<double>& gradient, View curvatures) const override {
    const Prior& prior = decoder_.prior();
    const StatisticsChunk chunk = prior.chunk(latents);
    RbfGradientSum unused(backend_, d_psi1_.rows, prior.layout().kernel);
    decoder_.terms().backward(chunk, d_terms_, d_psi1_,
                              {gradient, values, unused, false, d_psi0_.data});
    if (chunk.points) write_values(chunk, values);  // The RBF kernel's gradients gave them.
    find_entry_curvatures(tile_.entries, tile_.weights, prior.beta(), prior.layout().dims,
                          slopes_of(chunk), decoder_.coefficients().for_mean(), curvatures);
  }

 private:
  void write_values(const StatisticsChunk& chunk, double* values) const {
    const Index count = d_psi0_.cols;
    const RowArray terms(backend_, d_terms_.rows, count);
    decoder_.terms().find(chunk, terms);
    backend_.fill(View(values, 1, count), 0);
    backend_.apply(1, count, AddColumnDots{{}, d_psi0_, {chunk.psi0, 1, count}, values});
    backend_.apply(d_psi1_.rows, count, AddColumnDots{{}, d_psi1_, chunk.psi1, values});
    backend_.apply(terms.rows / 2, count, AddColumnDots{{}, d_terms_, terms, values});
  }

  Backend& backend_;
  Decoder& decoder_;
  const Tile& tile_;
  Psi0Cotangent d_psi0_;
  RowArray<> d_psi1_;
  RowArray<> d_terms_;
};

class SiteTerms final : public EmbeddingTerms {
 public:
  SiteTerms(const Model& model, Decoder& decoder, const Tile& tile)
      : backend_(tile.entries.backend()),
        decoder_(decoder),
        tile_(tile),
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

  void evaluate(const Latents<const double>& latents, double* values,
                const Latents<double>& gradient, View curvatures) const override {
    const Entries& entries = tile_.entries;
    const ParameterLayout& layout = decoder_.prior().layout();
    const PointSample sample(columns_, tile_, latents.mean);
    const SiteTotals totals(tile_);
    const EntryArray slopes(entries);
    const EntryArray precisions(entries);
    const RowArray shortfalls(backend_, shortfall_.cols, entries.rows());
    RbfGradientSum unused(backend_, mean_.cols, layout.kernel);
    sample.find_sites(sites_, 1, slopes, precisions, totals);
    entries.to_rows(ones_, totals.value, View(values, 1, entries.rows()));
    entries.to_rows(shortfall_, precisions, shortfalls);
    sample.backward(slopes, shortfalls, 1, {}, gradient.mean, unused);
    find_entry_curvatures(
        entries, totals.precision, nullptr, layout.dims,
        [&](Index q, View out) { sample.chunk().slopes(q, out); },
        decoder_.coefficients().for_mean(), curvatures);
  }

 private:
  Backend& backend_;
  Decoder& decoder_;
  const Tile& tile_;
  SiteModel sites_;
  Scratch<> rotated_whitener_;
  Scratch<> mean_;
  Scratch<> shortfall_;
  Scratch<> ones_;
  BasisColumns columns_;
};

}  // namespace

std::unique_ptr<EmbeddingTerms> embedding_terms(const Model& model, Decoder& decoder,
                                                const Tile& tile) {
  if (model.likelihood == Likelihood::gaussian)
    return std::make_unique<GaussianTerms>(decoder, tile);
  return std::make_unique<SiteTerms>(model, decoder, tile);
}

}  // namespace gplvm
