// New rows' latents. Each starts at the training latent whose prediction fits it best, and climbs
// its own part of the bound by Gauss-Newton steps while q(v) stays fixed. Where that part has no
// closed form, the row climbs as a point, and then takes its covariance from the curvature there.
#include <cmath>
#include <limits>

#include "gplvm/predict.hpp"
#include "model/candidates.hpp"
#include "model/embedding_terms.hpp"
#include "model/offsets.hpp"
#include "model/side_information.hpp"
#include "model/time_prior.hpp"
#include "model/validation.hpp"

namespace gplvm {
namespace {

// Every row takes them all, so that none depends on when the others are done.
constexpr int kSteps = 50;

/// A chunk's place in the search: its means over its log variances.
struct SearchPoint : Scratch<double> {
  SearchPoint(Backend& backend, Index count, Index dims) : Scratch(backend, 2 * count, dims) {}
  View mean() const { return row_range(0, rows / 2); }
  View log_variance() const { return row_range(rows / 2, rows / 2); }
};

class Search {
 public:
  Search(Backend& backend, const Prior& prior, const EmbeddingTerms& terms, Latent mode,
         const SideInputs& side, Index count)
      : backend_(backend),
        prior_(prior),
        terms_(terms),
        mode_(mode),
        rows_{0, count},
        dims_(prior.layout().dims),
        reader_(backend, mode, dims_, side, count),
        values_(backend, 1, count) {}

  /// Replaces the point by the best that is found.
  void climb(const SearchPoint& trial) const {
    const Index count = rows_.count;
    const SearchPoint best(backend_, count, dims_);
    const RowArray best_steps(backend_, 2 * dims_, count);
    const Scratch per_row(backend_, 3, count);
    double* kept = per_row.row(0);
    const View best_value = per_row.row_range(1, 1);
    const View rates = per_row.row_range(2, 1);
    backend_.fill(best_value, -std::numeric_limits<double>::infinity());
    backend_.fill(rates, 0.5);
    backend_.fill(best, std::numeric_limits<double>::quiet_NaN());
    const LatentMover mover(backend_, prior_, {}, mode_, trial.mean(), trial.log_variance());
    for (int step = 0; step < kSteps; ++step) {
      at(trial, [&](const ChunkLatents& latents, const NewtonSteps& steps) {
        steps.solve();
        backend_.apply(
            count, dims_,
            JudgeTrials{{}, latents.divergence, values_.data, best_value.data, rates.data, kept});
        backend_.apply(count, dims_, SettleTrials{kept, false, trial.mean(), best.mean()});
        backend_.apply(count, dims_,
                       SettleTrials{kept, false, trial.log_variance(), best.log_variance()});
        backend_.apply(steps.rows, count, SettleTrials{kept, true, steps, best_steps});
        mover.move(rows_, steps, rates.data, rates.data, 1);
      });
    }
    backend_.copy(View(best), View(trial));
  }

  /// Laplace's approximation at the point, in the form that `mode` keeps.
  void find_spreads(const SearchPoint& point, Latent mode, View spreads) const {
    const LatentMover mover(backend_, prior_, {}, mode, point.mean(), spreads);
    at(point,
       [&](const ChunkLatents&, const NewtonSteps& steps) { mover.set_spreads(rows_, steps); });
  }

 private:
  template <class Visit>
  void at(const SearchPoint& point, Visit visit) const {
    const ChunkLatents latents = reader_.read(point.mean(), point.log_variance(), rows_);
    const Latents<const double> inputs{latents.mean,
                                       is_point(mode_) ? ConstView() : latents.variance};
    const LatentGradients gradient(backend_, inputs);
    const RowArray curvatures(backend_, dims_ * dims_, rows_.count);
    terms_.evaluate(inputs, values_.data, gradient, curvatures);
    visit(latents, NewtonSteps(backend_, latents, gradient, curvatures));
  }

  Backend& backend_;
  const Prior& prior_;
  const EmbeddingTerms& terms_;
  Latent mode_;
  RowSet rows_;
  Index dims_;
  LatentReader reader_;
  Scratch<> values_;
};

SideInputs row_range(const SideInputs& side, Index first, Index count) {
  return {{side.prior.mean.row_range(first, count), side.prior.variance.row_range(first, count)},
          side.covariates.row_range(first, count),
          side.covariate_variance.row_range(first, count)};
}

Index chunk_rows_for(const Observations& observations, Decoder& decoder) {
  const Index width = std::max({2 * decoder.terms().pair_count(),
                                entry_curvature_width(observations, decoder.prior().layout().dims),
                                Candidates::kMost});
  // Coefficients that come in blocks are worked out again for every chunk, so chunks are then
  // large.
  return std::max(observations.backend().chunk_rows(width),
                  decoder.coefficients().fits_in_one_block() ? 0 : kBlockValues / (2 * width));
}

/// Gives the rows latents of the form `mode`.
void search_rows(const Model& model, const Observations& observations, const SideInputs& side,
                 Latent mode, Embedding& out) {
  Backend& backend = observations.backend();
  Decoder decoder(backend, model);
  const Candidates candidates(backend, model, decoder);
  const Index dims = model.latent_dim();
  const bool closed_form = model.latent == Latent::bayesian &&
                           model.likelihood == Likelihood::gaussian &&
                           decoder.prior().layout().kernel.is_plain_rbf();
  const Latent climbing = closed_form || model.latent == Latent::point ? model.latent : Latent::map;
  const Index chunk_rows = chunk_rows_for(observations, decoder);
  const TileReader reader(observations, chunk_rows);
  for_each_chunk(observations.rows(), chunk_rows, [&](Index first, Index count) {
    const Tile tile = reader.read({first, count});
    const SideInputs own = row_range(side, first, count);
    const SearchPoint point(backend, count, dims);
    const Scratch spreads(backend, count, mode == Latent::full ? packed_size(dims) : dims);
    candidates.choose(tile, own.prior, point.mean(), point.log_variance());
    const auto terms = embedding_terms(model, decoder, tile);
    const Search search(backend, decoder.prior(), *terms, climbing, own, count);
    search.climb(point);
    if (climbing != mode) search.find_spreads(point, mode, spreads);
    const LatentReader result(backend, mode, dims, own, count);
    download_latents(
        backend,
        result.read(point.mean(), climbing != mode ? View(spreads) : point.log_variance(),
                    {0, count}),
        first, out.mean, out.variance, out.covariance);
  });
}

/// For an encoder, or for rows that have only covariates.
void read_rows(const Model& model, const Observations& observations, const SideInputs& side,
               Embedding& out) {
  Backend& backend = observations.backend();
  const EncoderLayout layout = layout_of(model).encoder;
  const Index chunk_rows =
      backend.chunk_rows(std::max({observations.chunk_width(), layout.width, layout.outputs()}));
  const Buffer<> weights = to_device(backend, model.encoder);
  const TileReader tiles(observations, chunk_rows);
  const LatentReader reader(backend, model.latent, layout.dims, side,
                            std::min(chunk_rows, observations.rows()));
  for_each_chunk(observations.rows(), chunk_rows, [&](Index first, Index count) {
    const RowSet rows{first, count};
    const Tile tile = tiles.read(rows);
    download_latents(backend,
                     layout.dims > 0 ? reader.read(EncoderPass(layout, weights.data, tile), rows)
                                     : reader.read({}, {}, rows),
                     first, out.mean, out.variance, out.covariance);
  });
}

void follow_time(const Model& model, const RowFacts& facts, Embedding& out) {
  const Index dims = model.latent_dim();
  smooth_over_time(facts, time_band(facts, model.time_scale), out.mean.view().col_range(0, dims),
                   out.variance.view().col_range(0, dims));
  for (Index n = 0; n < out.mean.rows; ++n) {
    for (Index q = 0; q < dims; ++q) {
      if (is_point(model.latent)) out.variance(n, q) = 0;
      if (out.covariance.rows > 0) out.covariance(n, packed_index(q, q)) = out.variance(n, q);
    }
  }
}

}  // namespace

Embedding transform(Context& context, const Model& model, const Data& data) {
  validate_for_prediction(model);
  DataSurvey survey = survey_for(model, data);
  check_rows_for(model, data, survey.rows);
  survey.weighted = true;  // One path serves rows with holes and without.
  Standardization standardization = standardization_of(model);
  standardization.row_offset = known_row_offsets(data.rows, model.typical_exposure);
  if (model.row_shrinkage > 0) add_row_effects(data, survey, model.row_shrinkage, standardization);

  Backend& backend = context.backend();
  const Observations observations(backend, data, survey, standardization);
  const SideInformation side(backend, data.rows, 0);
  const Index dims = model.latent_dim();
  Embedding result{
      Matrix(survey.rows, model.inducing.cols), Matrix(survey.rows, model.inducing.cols),
      has_full_covariance(model.latent) ? Matrix(survey.rows, packed_size(dims)) : Matrix(),
      standardization.row_offset};
  const bool timed = !data.rows.time.empty();
  if (model.latent == Latent::encoder || dims == 0) {
    read_rows(model, observations, side.inputs(), result);
  } else {
    search_rows(model, observations, side.inputs(), timed ? Latent::bayesian : model.latent,
                result);
  }
  require_finite_result(result.mean);
  if (timed) follow_time(model, data.rows, result);
  return result;
}

}  // namespace gplvm
