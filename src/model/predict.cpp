// Predictions with uncertainty, in the data's own units.
#include "gplvm/predict.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "formulas/packed.hpp"
#include "model/function_values.hpp"
#include "model/likelihood.hpp"
#include "model/validation.hpp"
#include "ops/checks.hpp"

namespace gplvm {
namespace {

void check_latents(const Model& model, const RowLatents& latents, Index rows) {
  validate_for_prediction(model);
  require_host_shape("latents.mean", latents.mean, rows, model.inducing.cols);
  if (latents.variance.given())
    require_host_shape("latents.variance", latents.variance, rows, model.inducing.cols);
  require_range("latents.mean", latents.mean, Range::finite);
  if (latents.variance.given())
    require_range("latents.variance", latents.variance, Range::non_negative);
  allow_shape("latents.offset", latents.offset, rows, 2);
  require_range("latents.offset", latents.offset, Range::finite);
  if (!latents.covariance.given()) return;
  require_shape("latents.variance", latents.variance, rows, model.inducing.cols);
  require_shape("latents.covariance", latents.covariance, rows, packed_size(model.latent_dim()));
  require_range("latents.covariance", latents.covariance, Range::finite);
}

/// For entries of real rows, which would be silently wrong without them.
void require_offsets(const Model& model, const RowLatents& latents) {
  if (model.row_offset.rows > 0)
    require_shape("latents.offset", latents.offset, latents.mean.rows, 2);
}

/// The way from the Gaussian process to one entry in the data's own units.
class EntryModel {
 public:
  EntryModel(const Model& model, const RowLatents& latents, Position at, double weight = 0)
      : likelihood_(model.likelihood),
        scale_(model.scale[at.column]),
        inputs_{0, 1 / model.noise_variance[model.noise_variance.size() == 1 ? 0 : at.column],
                model.degrees_of_freedom} {
    const double offset =
        model.offset[at.column] + (latents.offset.given() ? latents.offset(at.row, 0) : 0);
    if (latents.offset.given()) offset_variance_ = latents.offset(at.row, 1) / (scale_ * scale_);
    (traits_of(likelihood_).link == Link::identity ? data_offset_ : link_offset_) = offset;
    if (weight > 0) inputs_.beta *= weight / model.typical_weight;
  }

  /// In place, from the moments of f.
  void to_moments(double& mean, double& variance) const {
    const ValueMoments y = predictive_moments(likelihood_, inputs_,
                                              {mean + link_offset_, variance + offset_variance_});
    mean = data_offset_ + scale_ * y.mean;
    variance = y.variance * scale_ * scale_;
  }
  /// The same for the identity link.
  void to_mean(double& mean) const { mean = data_offset_ + scale_ * mean; }
  double log_density(double y, double mean, double variance) const {
    LikelihoodInputs inputs = inputs_;
    inputs.y = (y - data_offset_) / scale_;
    return log_predictive_density(likelihood_, inputs,
                                  {mean + link_offset_, variance + offset_variance_}) -
           std::log(scale_);
  }

 private:
  Likelihood likelihood_;
  double scale_;
  LikelihoodInputs inputs_;
  double data_offset_ = 0;
  double link_offset_ = 0;
  double offset_variance_ = 0;
};

Gaussians all_values(Context& context, const Model& model, const RowLatents& latents,
                     Wanted wanted = Wanted::means_and_variances) {
  return function_values(model, latents,
                         Entries(context.backend(), latents.mean.rows, std::ssize(model.offset)),
                         wanted);
}

/// positions x 1
Gaussians values_at(Context& context, const Model& model, const RowLatents& latents,
                    std::span<const Position> positions) {
  const Index columns = std::ssize(model.offset);
  for (const auto& [row, column] : positions) {
    if (row < 0 || row >= latents.mean.rows || column < 0 || column >= columns) {
      throw InvalidArgument(fmt::format("positions holds ({}, {}), outside {} x {}", row, column,
                                        latents.mean.rows, columns));
    }
  }
  std::vector<Index> order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return positions[i].row; });

  // Only the rows that are asked for take part.
  std::vector<Index> starts;
  std::vector<std::int32_t> entry_columns;
  Embedding used{Matrix(0, latents.mean.cols), Matrix(0, latents.mean.cols),
                 Matrix(0, latents.covariance.cols)};
  const auto append = [](ConstView from, Index row, Matrix& to) {
    if (!from.given()) return;
    to.values.insert(to.values.end(), from.row(row), from.row(row) + from.cols);
    ++to.rows;
  };
  for (Index e = 0; e < std::ssize(order); ++e) {
    const Position& position = positions[order[e]];
    if (e == 0 || position.row != positions[order[e - 1]].row) {
      starts.push_back(e);
      append(latents.mean, position.row, used.mean);
      append(latents.variance, position.row, used.variance);
      append(latents.covariance, position.row, used.covariance);
    }
    entry_columns.push_back(static_cast<std::int32_t>(position.column));
  }
  starts.push_back(std::ssize(order));

  Backend& backend = context.backend();
  const Buffer<Index> device_starts = to_device(backend, starts);
  const Buffer<std::int32_t> device_columns = to_device(backend, entry_columns);
  const Gaussians sorted = function_values(
      model, used.as_latents(),
      Entries(backend, {{0, used.mean.rows}, device_starts.data, device_columns.data}, columns,
              used.mean.rows, std::ssize(order)));
  Gaussians result{Matrix(std::ssize(order), 1), Matrix(std::ssize(order), 1)};
  for (Index e = 0; e < std::ssize(order); ++e) {
    result.mean.values[order[e]] = sorted.mean.values[e];
    result.variance.values[order[e]] = sorted.variance.values[e];
  }
  return result;
}

}  // namespace

Gaussians decode(Context& context, const Model& model, const RowLatents& latents, Wanted wanted) {
  check_latents(model, latents, latents.mean.rows);
  // Through any other link, the mean depends on the function's variance.
  const bool linear = traits_of(model.likelihood).link == Link::identity;
  Gaussians result =
      all_values(context, model, latents, linear ? wanted : Wanted::means_and_variances);
  for (Index n = 0; n < result.mean.rows; ++n) {
    for (Index d = 0; d < result.mean.cols; ++d) {
      const EntryModel entry(model, latents, {n, d});
      if (result.variance.rows > 0) {
        entry.to_moments(result.mean(n, d), result.variance(n, d));
      } else {
        entry.to_mean(result.mean(n, d));
      }
    }
  }
  if (wanted == Wanted::means) result.variance = {};
  return result;
}

Gaussians predict(Context& context, const Model& model, const RowLatents& latents,
                  std::span<const Position> positions) {
  check_latents(model, latents, latents.mean.rows);
  require_offsets(model, latents);
  Gaussians result = values_at(context, model, latents, positions);
  for (Index e = 0; e < result.mean.rows; ++e)
    EntryModel(model, latents, positions[e]).to_moments(result.mean(e, 0), result.variance(e, 0));
  return result;
}

Gaussians impute(Context& context, const Model& model, const RowLatents& latents, const Data& data,
                 Wanted wanted) {
  check_latents(model, latents, survey_for(model, data).rows);
  require_offsets(model, latents);
  Gaussians result = decode(context, model, latents, wanted);
  for_each_observed(data, [&](Index n, Index d, double value, double) {
    result.mean(n, d) = value;
    if (wanted != Wanted::means) result.variance(n, d) = 0;
  });
  return result;
}

Score score(Context& context, const Model& model, const RowLatents& latents, const Data& data) {
  const DataSurvey survey = survey_for(model, data);
  check_latents(model, latents, survey.rows);
  if (survey.entries == 0) throw InvalidArgument("data must have an observed entry to score");
  require_offsets(model, latents);
  check_values(model.likelihood, data);
  std::vector<Position> positions;
  if (survey.sparse)
    for_each_observed(data, [&](Index n, Index d, double, double) { positions.push_back({n, d}); });
  Gaussians values = survey.sparse ? values_at(context, model, latents, positions)
                                   : all_values(context, model, latents);

  double squares = 0;
  double nlpd = 0;
  double rows = 0;
  Index entry = 0;
  Index last_row = -1;
  for_each_observed(data, [&](Index n, Index d, double value, double weight) {
    const Index at = survey.sparse ? entry++ : n * survey.columns + d;
    double& mean = values.mean.values[at];
    double& variance = values.variance.values[at];
    const EntryModel entry_model(model, latents, {n, d}, data.weights.given() ? weight : 0);
    nlpd -= entry_model.log_density(value, mean, variance);
    entry_model.to_moments(mean, variance);
    squares += (value - mean) * (value - mean);
    rows += std::exchange(last_row, n) != n ? 1 : 0;
  });
  const auto entries = static_cast<double>(survey.entries);
  return {survey.entries, std::sqrt(squares / entries), nlpd / entries, nlpd / rows};
}

}  // namespace gplvm
