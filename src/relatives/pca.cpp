#include "gplvm/pca.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "model/pca.hpp"
#include "model/validation.hpp"
#include "relatives/arguments.hpp"

namespace gplvm {
namespace {

DataSurvey survey_complete(const Data& data) {
  DataSurvey survey = survey_data(data);
  if (survey.weighted) {
    throw InvalidArgument(
        "data must have no holes (NaN) and no weights for PCA; a GPLVM takes both");
  }
  return survey;
}

/// Takes dense data to be complete, and saves a pass. A result that is not finite shows otherwise.
DataSurvey survey_on_trust(const Data& data) {
  const auto* dense = std::get_if<DataView>(&data.values);
  if (!dense || data.weights.given()) return survey_complete(data);
  return std::visit(
      [](auto view) {
        require_host_shape("data", view, view.rows, view.cols);
        return DataSurvey{.rows = view.rows,
                          .columns = view.cols,
                          .entries = view.size(),
                          .counts = std::vector(view.cols, view.rows),
                          .shard = Shard({}, view.rows)};
      },
      *dense);
}

bool all_finite(const std::vector<double>& values) {
  return std::isfinite(std::reduce(values.begin(), values.end()));
}

/// Sums are taken about the first row, so that a constant column comes out exactly so.
template <class T>
std::vector<double> column_means(MatrixView<const T> view) {
  std::vector<double> means(view.cols);
  for (Index n = 0; n < view.rows; ++n) {
    for (Index d = 0; d < view.cols; ++d) means[d] += static_cast<double>(view(n, d)) - view(0, d);
  }
  for (Index d = 0; d < view.cols; ++d) {
    means[d] = view(0, d) + means[d] / static_cast<double>(view.rows);
  }
  return means;
}

std::vector<double> column_means(const Data& data) {
  if (const auto* dense = std::get_if<DataView>(&data.values)) {
    std::vector<double> means = std::visit([](auto view) { return column_means(view); }, *dense);
    if (all_finite(means)) return means;
  }
  return find_standardization(data, survey_complete(data), false).offset;
}

Standardization centered_on(const std::vector<double>& mean) {
  return {mean, std::vector(mean.size(), 1.0)};
}

Matrix project(Backend& backend, const Pca& pca, const Data& data, std::vector<double>* squares) {
  pca.validate();
  const DataSurvey survey = survey_on_trust(data);
  require_columns("data", survey.columns, pca.components.cols);
  Matrix scores = find_scores(backend, Observations(backend, data, survey, centered_on(pca.mean)),
                              pca.components, squares);
  if (all_finite(scores.values)) return scores;
  survey_complete(data);
  require_finite_result(scores);
  return scores;
}

}  // namespace

double Pca::noise_variance() const {
  const double rest = total_variance - std::accumulate(variances.begin(), variances.end(), 0.0);
  const auto left_out = static_cast<double>(components.cols - components.rows);
  return std::max(left_out > 0 ? rest / left_out : 0, 1e-12 * total_variance);
}

Matrix Pca::loadings() const {
  validate();
  Matrix result = components;
  for (Index k = 0; k < result.rows; ++k) {
    const double length = std::sqrt(std::max(variances[k] - noise_variance(), 0.0));
    for (Index d = 0; d < result.cols; ++d) result(k, d) *= length;
  }
  return result;
}

void Pca::validate() const {
  require_matrix("components", components);
  require_component_count(components.rows, components.cols);
  require_values("mean", mean, components.cols, Range::finite);
  require_values("variances", variances, components.rows, Range::non_negative);
  require_values("total_variance", {&total_variance, 1}, 1, Range::non_negative);
}

Pca fit_pca(Context& context, const Data& data, Index count) {
  Backend& backend = context.backend();
  const DataSurvey survey = survey_on_trust(data);
  require_component_count(count, std::min(survey.rows, survey.columns));
  require_room(backend, eigen_workspace(survey.columns, count),
               fmt::format("PCA with {} components of {} columns", count, survey.columns),
               "ask for fewer");
  Pca pca{column_means(data)};
  Eigenpairs axes =
      find_principal_axes(backend, Observations(backend, data, survey, centered_on(pca.mean)),
                          {count}, &pca.total_variance);
  pca.variances = std::move(axes.values);
  pca.components = std::move(axes.vectors);
  return pca;
}

Matrix transform(Context& context, const Pca& pca, const Data& data) {
  return project(context.backend(), pca, data, nullptr);
}

// The model's variance is max(variance_k, noise) along component k, and the noise elsewhere.
PpcaPosterior ppca_posterior(Context& context, const Pca& pca, const Data& data) {
  std::vector<double> squares;
  PpcaPosterior result{project(context.backend(), pca, data, &squares)};
  const double noise = pca.noise_variance();
  if (!std::isnormal(noise)) {
    throw InvalidArgument("probabilistic PCA needs training rows that are not all alike");
  }
  const auto left_out = static_cast<double>(pca.components.cols - pca.components.rows);
  double constant = left_out * std::log(2 * std::numbers::pi * noise);
  std::vector<double> along = pca.variances;
  for (double& variance : along) {
    variance = std::max(variance, noise);
    constant += std::log(2 * std::numbers::pi * variance);
    result.variance.push_back(noise / variance);
  }
  for (Index n = 0; n < result.mean.rows; ++n) {
    double distance = 0;
    for (Index k = 0; k < result.mean.cols; ++k) {
      double& score = result.mean(n, k);
      squares[n] -= score * score;
      distance += score * score / along[k];
      score *= std::sqrt(along[k] - noise) / along[k];
    }
    if (left_out > 0) distance += std::max(squares[n], 0.0) / noise;
    result.log_likelihood.push_back(-(constant + distance) / 2);
  }
  return result;
}

}  // namespace gplvm
