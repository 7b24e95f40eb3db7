#include "gplvm/regression.hpp"

#include <cmath>
#include <utility>

#include "model/likelihood.hpp"
#include "model/offsets.hpp"
#include "relatives/arguments.hpp"
#include "relatives/exact_training.hpp"
#include "relatives/marginal_likelihood.hpp"
#include "train/plan.hpp"

namespace gplvm {
namespace {

constexpr double kStartingNoiseVariance = 0.1;

/// By default, two typical rows are about sqrt(2) lengthscales apart.
Kernel starting_kernel(ConstView inputs, const FitOptions& options) {
  std::vector<double> lengths = column_variances(inputs);
  for (double& length : lengths) {
    if (!std::isfinite(length))
      throw InvalidArgument("inputs are too large: their variance overflows");
    length = length > 0 ? std::sqrt(length * static_cast<double>(inputs.cols)) : 1;
  }
  const Start& start = options.start;
  return completed({options.kernel, start.lengthscale, start.variance, start.shape}, lengths);
}

Regression fit_exactly(const Data& data, const DataSurvey& survey, const Kernel& kernel,
                       const FitOptions& options, const Stopwatch& stopwatch) {
  Context context(exact_device(options, survey.rows), {.threads = options.threads});
  MarginalLikelihood::require_fits(context.backend(), survey.rows, survey.columns);
  Model units;
  fit_offsets(data, survey, options, units);
  const std::vector<double>& noise = options.start.noise_variance;
  ExactGp gp{copy_of(data.rows.covariates),
             complete_values(data, survey),
             kernel,
             noise.empty() ? kStartingNoiseVariance : noise.front(),
             units.offset,
             units.scale};
  ExactOutcome outcome = train_exact(context, gp, Inputs::given, options);
  outcome.summary.seconds = stopwatch.seconds();
  return {std::move(gp), outcome.objective, outcome.summary};
}

}  // namespace

const Kernel& Regression::kernel() const {
  return std::visit([](const auto& fitted) -> const Kernel& { return fitted.kernel; }, model);
}

std::vector<double> Regression::noise_variance() const {
  return std::visit([](const auto& fitted) { return std::vector<double>{fitted.noise_variance}; },
                    model);
}

Regression fit_regression(const Latents<const double>& inputs, const Data& outputs,
                          const FitOptions& given) {
  const Stopwatch stopwatch;
  require_inputs("inputs", inputs.mean);
  const Kernel kernel = starting_kernel(inputs.mean, given);
  FitOptions options = given;
  options.latent_dim = 0;
  options.latent = Latent::point;
  if (traits_of(options.likelihood).link != Link::identity) options.scale_per_column = false;
  check_options(options);
  const DataSurvey survey = survey_data(outputs, {}, options.threads);
  if (survey.rows != inputs.mean.rows) {
    throw InvalidArgument(
        fmt::format("inputs has {} rows, but outputs has {}", inputs.mean.rows, survey.rows));
  }
  Data data = outputs;
  data.rows.covariates = inputs.mean;
  data.rows.covariate_variance = inputs.variance;

  if (options.method == Method::automatic && survey.rows <= kMostRowsForExact &&
      why_not_exact(data, survey, options).empty()) {
    options.method = Method::exact;
  }
  if (options.method == Method::exact) {
    require_exact(data, survey, options);
    const Start& start = options.start;
    if (!start.noise_variance.empty()) {
      require_values("start.noise_variance", start.noise_variance, 1, Range::non_negative);
    }
    if (!start.offset.empty()) {
      require_values("start.offset", start.offset, survey.columns, Range::finite);
    }
    return fit_exactly(data, survey, kernel, options, stopwatch);
  }

  options.start.lengthscale = kernel.lengthscale;
  options.start.variance = kernel.variance;
  options.start.shape = kernel.shape;
  if (std::vector<double>& noise = options.start.noise_variance;
      noise.size() == 1 && options.noise_per_column) {
    noise.assign(survey.columns, double{noise.front()});
  }
  FitResult result = fit(data, options);
  const double bound = result.model.elbo;
  return {std::move(result.model), bound, result.summary};
}

namespace {

std::variant<ExactPosterior, Model> prepare(Context& context, RegressionModel& model) {
  if (const auto* gp = std::get_if<ExactGp>(&model)) return ExactPosterior(context, *gp);
  return std::move(std::get<Model>(model));
}

ConstView certain(const Latents<const double>& points) {
  if (!points.variance.given()) return points.mean;
  throw InvalidArgument("uncertain points need a sparse fit, with the method collapsed or svi");
}

}  // namespace

Regressor::Regressor(Context& context, RegressionModel model)
    : context_(context), model_(prepare(context, model)) {}

Matrix Regressor::mean(const Latents<const double>& points) const {
  const auto* posterior = std::get_if<ExactPosterior>(&model_);
  return posterior ? posterior->mean(certain(points)) : predict(points).mean;
}

Gaussians Regressor::predict(const Latents<const double>& points, Noise noise) const {
  const auto* model = std::get_if<Model>(&model_);
  if (!model) return exact().predict(certain(points), noise);
  if (noise == Noise::left_out && model->likelihood != Likelihood::gaussian) {
    throw InvalidArgument("the noise can be left out only under the gaussian likelihood");
  }
  require_inputs("points", points.mean, model->inducing.cols);
  Gaussians result = decode(context_, *model, points);
  for (Index d = 0; noise == Noise::left_out && d < result.variance.cols; ++d) {
    const double own = model->noise_variance[model->noise_variance.size() == 1 ? 0 : d] *
                       model->scale[d] * model->scale[d];
    for (Index n = 0; n < result.variance.rows; ++n) {
      result.variance(n, d) = std::max(result.variance(n, d) - own, 0.0);
    }
  }
  return result;
}

const ExactPosterior& Regressor::exact() const {
  if (const auto* posterior = std::get_if<ExactPosterior>(&model_)) return *posterior;
  throw InvalidArgument("covariances and draws need the method exact, and this fit is sparse");
}

}  // namespace gplvm
