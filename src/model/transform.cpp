// New rows' latents: from an encoder or from a search, and then smoothed over time.
#include "gplvm/predict.hpp"
#include "model/latent_search.hpp"
#include "model/offsets.hpp"
#include "model/side_information.hpp"
#include "model/time_prior.hpp"
#include "model/validation.hpp"

namespace gplvm {
namespace {

std::vector<bool> find_complete_rows(const Data& data, const DataSurvey& survey) {
  std::vector<bool> complete(survey.rows, !survey.weighted);
  if (!survey.weighted || data.weights.given()) return complete;
  std::vector<Index> counts(survey.rows);
  for_each_observed(data, [&](Index n, Index, double, double) { ++counts[n]; });
  for (Index n = 0; n < survey.rows; ++n) complete[n] = counts[n] == survey.columns;
  return complete;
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
  const std::vector<bool> complete = find_complete_rows(data, survey);
  survey.weighted = true;  // One form of tile serves rows with holes and without.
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
    search_latents(model, observations, side.inputs(), complete,
                   timed ? Latent::bayesian : model.latent, result);
  }
  require_finite_result(result.mean);
  if (timed) follow_time(model, data.rows, result);
  return result;
}

}  // namespace gplvm
