// New rows' latents. Each starts at the training latent whose prediction fits it best, and climbs
// its own part of the bound by Gauss-Newton steps while q(v) stays fixed.
#include <cmath>
#include <limits>

#include "gplvm/predict.hpp"
#include "model/decoder.hpp"
#include "model/latent_step.hpp"
#include "model/validation.hpp"

namespace gplvm {
namespace {

constexpr Index kMostCandidates = 2048;
// Every row takes them all, so that none depends on when the others are done.
constexpr int kSteps = 50;

/// Evenly spaced training latents, and the prior, with what each predicts.
class Candidates {
 public:
  Candidates(Backend& backend, const Model& model, Decoder& decoder)
      : backend_(backend),
        count_(1 + std::min({model.latent_mean.rows, kMostCandidates,
                             std::max<Index>(64, kBlockValues / (2 * model.inducing_mean.rows))})),
        mean_(backend, count_, model.inducing.cols),
        variance_(backend, count_, model.inducing.cols),
        prior_costs_(backend, 1, count_),
        predictions_(backend, model.inducing_mean.rows, count_),
        half_squares_(backend, predictions_.rows, count_) {
    Gaussians chosen{Matrix(count_, mean_.cols), Matrix(count_, mean_.cols, 1)};
    std::vector<double> costs(count_);
    for (Index c = 1; c < count_; ++c) {
      const Index n = (c - 1) * model.latent_mean.rows / (count_ - 1);
      for (Index q = 0; q < mean_.cols; ++q) {
        chosen.mean(c, q) = model.latent_mean(n, q);
        chosen.variance(c, q) = model.latent_variance(n, q);
        costs[c] += chosen.mean(c, q) * chosen.mean(c, q) / 2;
      }
    }
    backend.from_host(mean_.data, chosen.mean.values);
    backend.from_host(variance_.data, chosen.variance.values);
    backend.from_host(prior_costs_.data, costs);

    const RowArray psi1(backend, model.inducing.rows, count_);
    RbfChunk<double>(backend, Moment::psi1, {mean_, variance_}, decoder.prior().kernel())
        .features(psi1);
    backend.multiply({decoder.coefficients().for_mean(), psi1, predictions_});
    backend.apply(predictions_.rows, count_,
                  MultiplyElements{predictions_, predictions_, -0.5, false, half_squares_});
  }

  void choose(const Entries& entries, ConstView precisions, ConstView weighted_y, View mean,
              View log_variance) const {
    const RowArray fits(backend_, count_, entries.rows());
    entries.to_rows(predictions_, weighted_y, fits);
    entries.to_rows(half_squares_, precisions, fits, Write::add);
    backend_.apply(1, entries.rows(),
                   ChooseStarts{fits, prior_costs_.data, mean_, variance_, mean, log_variance});
  }

 private:
  Backend& backend_;
  Index count_;
  Buffer<> mean_;
  Buffer<> variance_;
  Buffer<> prior_costs_;
  Buffer<> predictions_;
  Buffer<> half_squares_;  // Negated.
};

/// A chunk's point in the search and what was learnt there, all rows x Q.
struct SearchState : Scratch<double> {
  static constexpr Index kArrays = 4;
  SearchState(Backend& backend, Index count, Index dims)
      : Scratch(backend, kArrays * count, dims) {}
  View array(Index i) const { return row_range(i * rows / kArrays, rows / kArrays); }
  View mean() const { return array(0); }
  View log_variance() const { return array(1); }
  View variance() const { return array(2); }
  View d_variance() const { return array(3); }
};

/// The data term of a row is d_terms . terms + d_psi1 . Psi1, up to a constant.
void climb(Decoder& decoder, const Tile& tile, ConstView d_terms, ConstView d_psi1,
           const SearchState& trial, const SearchState& best) {
  Backend& backend = tile.entries.backend();
  const Prior& prior = decoder.prior();
  const Index count = tile.entries.rows();
  const Index dims = trial.cols;
  const RowArray best_steps(backend, dims, count);
  const Scratch per_row(backend, 4, count);
  double* data_term = per_row.row(0);
  double* kept = per_row.row(1);
  const View best_value = per_row.row_range(2, 1);
  const View rates = per_row.row_range(3, 1);
  backend.fill(best_value, -std::numeric_limits<double>::infinity());
  backend.fill(rates, 0.5);
  backend.fill(best, std::numeric_limits<double>::quiet_NaN());

  for (int step = 0; step < kSteps; ++step) {
    const Scratch divergence(backend, count, dims);
    const Scratch d_mean(backend, count, dims);
    RbfGradientSum unused(backend, d_psi1.rows, dims);
    backend.apply(count, dims,
                  ReadLatents{trial.mean(),
                              trial.log_variance(),
                              {0, count},
                              trial.mean(),
                              trial.variance(),
                              divergence});
    const StatisticsChunk chunk(backend, prior.kernel(), prior.whitener(),
                                {trial.mean(), trial.variance()});
    decoder.terms().backward(chunk, d_terms, d_psi1,
                             {{d_mean, trial.d_variance()}, data_term, unused});
    const EntryCurvature curvatures(tile, prior, chunk.for_psi1, chunk.psi1,
                                    decoder.coefficients().for_mean());
    const NewtonSteps steps(backend, trial.mean(), {d_mean, trial.d_variance()}, curvatures);

    backend.apply(count, dims,
                  JudgeTrials{{}, divergence, data_term, best_value.data, rates.data, kept});
    for (Index i = 0; i < SearchState::kArrays; ++i)
      backend.apply(count, dims, SettleTrials{kept, false, trial.array(i), best.array(i)});
    backend.apply(dims, count, SettleTrials{kept, true, steps, best_steps});
    backend.apply(count, dims,
                  MoveLatents{{0, count},
                              steps,
                              trial.variance(),
                              trial.d_variance(),
                              prior.kernel().lengthscale.data(),
                              rates.data,
                              1,
                              trial.mean(),
                              trial.log_variance()});
  }
}

}  // namespace

Gaussians transform(Context& context, const Model& model, const Data& data) {
  validate_for_prediction(model);
  DataSurvey survey = survey_for(model, data);
  survey.weighted = true;  // One path serves rows with holes and without.
  Backend& backend = context.backend();
  const Observations observations(backend, data, survey, standardization_of(model));
  Decoder decoder(backend, model);
  const Candidates candidates(backend, model, decoder);
  const Index dims = model.inducing.cols;
  const Index term_count = 2 * decoder.terms().pair_count();

  // Coefficients that come in blocks are worked out again for every chunk, so chunks are then
  // large.
  const Index width =
      std::max({term_count, entry_curvature_width(observations, dims), kMostCandidates});
  const Index chunk_rows =
      std::max(backend.chunk_rows(width),
               decoder.coefficients().fits_in_one_block() ? 0 : kBlockValues / (2 * width));
  const TileReader reader(observations, chunk_rows);
  Gaussians result{Matrix(survey.rows, dims), Matrix(survey.rows, dims)};
  for_each_chunk(survey.rows, chunk_rows, [&](Index first, Index count) {
    const Tile tile = reader.read({first, count});
    const Entries& entries = tile.entries;
    const EntryArray precisions(entries);
    const EntryArray weighted_y(entries);
    entries.apply(WeighEntries{tile.weights, {}, precisions, decoder.prior().beta()});
    entries.apply(WeighEntries{precisions, tile.y, weighted_y});
    const SearchState trial(backend, count, dims);
    const SearchState best(backend, count, dims);
    candidates.choose(entries, precisions, weighted_y, trial.mean(), trial.log_variance());

    const RowArray d_terms(backend, term_count, count);
    const RowArray d_psi1(backend, model.inducing.rows, count);
    entries.to_rows(decoder.coefficients().for_mean(), weighted_y, d_psi1);
    entries.apply(WeighEntries{precisions, {}, precisions, nullptr, -0.5});
    decoder.coefficients().for_each_block([&](Index first_column, ConstView block) {
      entries.to_rows(block, precisions, d_terms, first_column == 0 ? Write::replace : Write::add,
                      first_column);
    });
    climb(decoder, tile, d_terms, d_psi1, trial, best);
    backend.download(&result.mean(first, 0), best.mean().data, count * dims * sizeof(double));
    backend.download(&result.variance(first, 0), best.variance().data,
                     count * dims * sizeof(double));
  });
  require_finite_result(result.mean);
  return result;
}

}  // namespace gplvm
