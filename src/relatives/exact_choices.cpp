#include <fmt/format.h>

#include <cmath>

#include "gplvm/device_choice.hpp"
#include "relatives/exact_training.hpp"

namespace gplvm {

std::string_view why_not_exact(const Data& data, const DataSurvey& survey,
                               const FitOptions& options) {
  const RowFacts& facts = data.rows;
  if (survey.weighted) return "holes or weights";
  if (options.likelihood != Likelihood::gaussian) return "a likelihood other than gaussian";
  if (facts.covariate_variance.given()) return "uncertain inputs";
  if (options.latent_dim > 0 && facts.covariates.given()) return "covariates beside latents";
  if (facts.prior_mean.given() || facts.prior_variance.given() || !facts.time.empty()) {
    return "a prior of the rows' own";
  }
  if (options.row_offsets || !facts.offset.empty() || !facts.exposure.empty()) return "row offsets";
  if (options.noise_per_column) return "a noise per column";
  if (options.windows || options.start.inducing.given()) return "inducing inputs or windows";
  if (options.batch_size > 0 || options.covariance == Covariance::shared_basis) {
    return "a batch_size or the shared-basis covariance";
  }
  if (options.workers.sum) return "several workers";
  return options.checkpoint.path.empty() ? "" : "checkpoints";
}

void require_exact(const Data& data, const DataSurvey& survey, const FitOptions& options) {
  const std::string_view reason = why_not_exact(data, survey, options);
  if (reason.empty()) return;
  throw InvalidArgument(fmt::format("method exact cannot take {}; use collapsed or svi", reason));
}

Device exact_device(const FitOptions& options, Index rows) {
  constexpr double kUsualEvaluations = 50;
  return device_for(options.device, kUsualEvaluations * std::pow(rows, 3) / 2);
}

Matrix complete_values(const Data& data, const DataSurvey& survey) {
  Matrix values(survey.rows, survey.columns);
  for_each_observed(data, [&](Index n, Index d, double value, double) { values(n, d) = value; });
  return values;
}

}  // namespace gplvm
