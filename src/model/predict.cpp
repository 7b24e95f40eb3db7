// Predictions with uncertainty, in the data's own units.
#include "gplvm/predict.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "model/decoder.hpp"
#include "model/validation.hpp"
#include "ops/checks.hpp"

namespace gplvm {
namespace {

void check_latents(const Model& model, const Latents<const double>& latents, Index rows) {
  validate_for_prediction(model);
  require_host_shape("latents.mean", latents.mean, rows, model.inducing.cols);
  if (latents.variance.given())
    require_host_shape("latents.variance", latents.variance, rows, model.inducing.cols);
  require_range("latents.mean", latents.mean, Range::finite);
  if (latents.variance.given())
    require_range("latents.variance", latents.variance, Range::non_negative);
}

/// The moments of the function values, still standardised and without the noise.
Gaussians standardised_moments(const Model& model, const Latents<const double>& latents,
                               const Entries& entries) {
  Backend& backend = entries.backend();
  const Buffer<> mean = to_device(backend, latents.mean);
  const Buffer<> variance = to_device(backend, latents.variance);
  const Buffer<> out_mean(backend, entries.array_rows(), entries.array_cols());
  const Buffer<> out_variance(backend, entries.array_rows(), entries.array_cols());
  Decoder decoder(backend, model);
  predict_moments(decoder.terms(), decoder.coefficients(),
                  {mean, latents.variance.given() ? variance : ConstView()}, entries,
                  {out_mean, out_variance});
  Gaussians result{backend.to_host(out_mean), backend.to_host(out_variance)};
  require_finite_result(result.variance);
  return result;
}

double noise_of(const Model& model, Index column) {
  return model.noise_variance[model.noise_variance.size() == 1 ? 0 : column];
}

void to_data_units(const Model& model, Index column, double& mean, double& variance) {
  const double scale = model.scale[column];
  mean = model.offset[column] + scale * mean;
  variance = (variance + noise_of(model, column)) * scale * scale;
}

}  // namespace

Gaussians decode(Context& context, const Model& model, const Latents<const double>& latents) {
  const Index rows = latents.mean.rows;
  check_latents(model, latents, rows);
  Gaussians result = standardised_moments(
      model, latents, Entries(context.backend(), rows, std::ssize(model.offset)));
  for (Index n = 0; n < rows; ++n) {
    for (Index d = 0; d < result.mean.cols; ++d)
      to_data_units(model, d, result.mean(n, d), result.variance(n, d));
  }
  return result;
}

Gaussians predict(Context& context, const Model& model, const Latents<const double>& latents,
                  std::span<const Position> positions) {
  check_latents(model, latents, latents.mean.rows);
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
  Gaussians used{Matrix(0, latents.mean.cols), Matrix(0, latents.mean.cols)};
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
    }
    entry_columns.push_back(static_cast<std::int32_t>(position.column));
  }
  starts.push_back(std::ssize(order));

  Backend& backend = context.backend();
  const Buffer<Index> device_starts = to_device(backend, starts);
  const Buffer<std::int32_t> device_columns = to_device(backend, entry_columns);
  const Gaussians sorted = standardised_moments(
      model, used.as_latents(),
      Entries(backend, {{0, used.mean.rows}, device_starts.data, device_columns.data}, columns,
              used.mean.rows, std::ssize(order)));
  Gaussians result{Matrix(std::ssize(order), 1), Matrix(std::ssize(order), 1)};
  for (Index e = 0; e < std::ssize(order); ++e) {
    to_data_units(model, entry_columns[e], result.mean.values[order[e]] = sorted.mean.values[e],
                  result.variance.values[order[e]] = sorted.variance.values[e]);
  }
  return result;
}

Gaussians impute(Context& context, const Model& model, const Latents<const double>& latents,
                 const Data& data) {
  check_latents(model, latents, survey_for(model, data).rows);
  Gaussians result = decode(context, model, latents);
  for_each_observed(data, [&](Index n, Index d, double value, double) {
    result.mean(n, d) = value;
    result.variance(n, d) = 0;
  });
  return result;
}

Score score(Context& context, const Model& model, const Latents<const double>& latents,
            const Data& data) {
  const DataSurvey survey = survey_for(model, data);
  check_latents(model, latents, survey.rows);
  if (survey.entries == 0) throw InvalidArgument("data must have an observed entry to score");
  std::vector<Position> positions;
  if (survey.sparse)
    for_each_observed(data, [&](Index n, Index d, double, double) { positions.push_back({n, d}); });
  const Gaussians predicted =
      survey.sparse ? predict(context, model, latents, positions) : decode(context, model, latents);

  double squares = 0;
  double nlpd = 0;
  double rows = 0;
  Index entry = 0;
  Index last_row = -1;
  for_each_observed(data, [&](Index n, Index d, double value, double weight) {
    const Index at = survey.sparse ? entry++ : n * survey.columns + d;
    const double error = value - predicted.mean.values[at];
    const double noise = noise_of(model, d) * model.scale[d] * model.scale[d];
    const double variance =
        predicted.variance.values[at] +
        (data.weights.given() ? noise * (model.typical_weight / weight - 1) : 0);
    squares += error * error;
    nlpd += (std::log(2 * std::numbers::pi * variance) + error * error / variance) / 2;
    rows += std::exchange(last_row, n) != n ? 1 : 0;
  });
  const auto entries = static_cast<double>(survey.entries);
  return {survey.entries, std::sqrt(squares / entries), nlpd / entries, nlpd / rows};
}

}  // namespace gplvm
