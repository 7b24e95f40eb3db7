// The GPLVM of Lawrence (2005). Its result is an ordinary Model whose inducing inputs are the
// latents, where the collapsed posterior is the exact one up to the jitter.
#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "relatives/arguments.hpp"
#include "relatives/exact_training.hpp"
#include "relatives/marginal_likelihood.hpp"
#include "train/problem.hpp"
#include "train/start.hpp"

namespace gplvm {

FitResult fit_exact_gplvm(const Data& data, const DataSurvey& survey, Model model,
                          Monitor& monitor) {
  FitOptions options = monitor.options;
  require_exact(data, survey, options);
  if (options.latent_dim == 0) {
    throw InvalidArgument("latent_dim must be at least 1 for method exact; see fit_regression");
  }
  if (!is_point(options.latent)) {
    throw InvalidArgument(fmt::format("latent must be point or map for method exact, not {}",
                                      to_string(options.latent)));
  }
  Context context(exact_device(options, survey.rows), {.threads = options.threads});
  MarginalLikelihood::require_fits(context.backend(), survey.rows, survey.columns);
  if (survey.rows > kMaxInducing) {
    throw InvalidArgument(
        fmt::format("method exact takes at most {} rows, not {}; use collapsed or svi",
                    kMaxInducing, survey.rows));
  }
  // The last step, which finds the inducing posterior, holds the most: ten N x N arrays were
  // measured.
  constexpr double kSquaresToFinish = 11;
  require_room(context.backend(), kSquaresToFinish * std::pow(survey.rows, 2),
               fmt::format("the exact GPLVM of {} rows", survey.rows), kUseInducingInputs);

  const Observations observations(context.backend(), data, survey, standardization_of(model));
  options.inducing = 1;
  choose_start(observations, data.rows, options, Method::exact, model);
  ExactGp gp{model.latent_mean, complete_values(data, survey),
             model.kernel,      model.noise_variance.front(),
             model.offset,      model.scale};
  const Inputs inputs = options.latent == Latent::map ? Inputs::under_prior : Inputs::free;
  ExactOutcome outcome = train_exact(context, gp, inputs, options);

  model.inducing = model.latent_mean = std::move(gp.inputs);
  model.kernel = std::move(gp.kernel);
  model.noise_variance = {gp.noise_variance};
  Problem(observations, data.rows, model, {}, options).finish(model);
  model.elbo = outcome.objective;
  model.elbo_trace = std::move(outcome.trace);
  outcome.summary.seconds = monitor.stopwatch.seconds();
  return {std::move(model), outcome.summary};
}

}  // namespace gplvm
