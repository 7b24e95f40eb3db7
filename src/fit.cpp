#include "gplvm/fit.hpp"

#include <fmt/format.h>

#include <optional>

#include "model/offsets.hpp"
#include "model/validation.hpp"
#include "relatives/exact_training.hpp"
#include "train/choices.hpp"
#include "train/footprint.hpp"
#include "train/pilot.hpp"
#include "train/start.hpp"

namespace gplvm {
namespace {

struct Residence {
  Place parameters;
  std::size_t room_for_data;
};

/// Every step reads and writes its rows' latents, so they have the first claim on the device.
Residence choose_residence(const Backend& backend, const FitOptions& options, const Plan& plan,
                           const Footprint& footprint) {
  const std::size_t room =
      options.resident_bytes > 0 ? options.resident_bytes : resident_room(backend);
  const auto latents = static_cast<std::size_t>(footprint.rows) * sizeof(double);
  if (latents <= room) return {Place::device, room - latents};
  const bool has_rows = options.latent != Latent::encoder && options.latent_dim > 0;
  return {plan.method == Method::svi && has_rows ? Place::pinned : Place::device, 0};
}

void gather_rows_in_leader(Model& model, const Shard& shard) {
  if (shard.alone()) return;
  for_each_row_array(model, [&](Matrix& own) {
    Matrix all(shard.leads() ? shard.all_rows() : 0, own.cols);
    shard.for_each_block(own.cols, [&](Index first, Index count) {
      const Matrix block = shard.gather(own.view(), first, count);
      if (shard.leads()) std::ranges::copy(block.values, all.view().row(first));
    });
    if (shard.leads()) own = std::move(all);
  });
}

}  // namespace

std::string_view to_string(Method method) {
  constexpr std::string_view kNames[] = {"auto", "collapsed", "svi", "exact"};
  return kNames[static_cast<int>(method)];
}

std::string_view to_string(Covariance covariance) {
  constexpr std::string_view kNames[] = {"auto", "full", "shared-basis"};
  return kNames[static_cast<int>(covariance)];
}

std::string_view to_string(StopReason reason) {
  constexpr std::string_view kNames[] = {"converged", "step_limit", "no_further_progress",
                                         "cancelled"};
  return kNames[static_cast<int>(reason)];
}

FitResult fit(const Data& data, const FitOptions& options) {
  Monitor monitor(options);
  check_options(options);
  DataSurvey survey = survey_data(data, options.workers, options.threads);
  const Shard& shard = survey.shard;
  if (shard.all_rows() < 2) throw InvalidArgument("data must have at least two rows");
  if (survey.entries == 0) throw InvalidArgument("data must have an observed entry");
  check_choices(data, survey, options);
  const Fingerprint fingerprint = fingerprint_of(survey, data.rows, options);
  require_same_in_all_workers(fingerprint, shard);
  Model model;
  fit_offsets(data, survey, options, model);
  if (options.method == Method::exact) return fit_exact_gplvm(data, survey, model, monitor);
  const Plan plan = make_plan(data, survey, options);
  survey.weighted = survey.weighted || plan.sampled;

  Context context(choose_device(options, plan.method, shard), {.threads = options.threads});
  Backend& backend = context.backend();
  monitor.keep_checkpoints(fingerprint, backend, shard);
  const Footprint footprint =
      estimate_footprint(backend, survey, data.rows.covariates.cols, options, plan);
  const Residence residence = choose_residence(backend, options, plan, footprint);
  require_room_for_fit(backend, footprint, residence.parameters);
  const Observations observations(backend, data, survey, standardization_of(model),
                                  residence.room_for_data);
  const Index pilot_size = Pilot::size_for(survey, data.rows, options, plan);
  choose_start(observations, data.rows, options,
               (pilot_size > 0 ? Pilot::plan_for(plan) : plan).method, model);
  Problem problem(observations, data.rows, model, plan, options, residence.parameters);

  std::optional<Pilot> pilot;
  if (pilot_size > 0) pilot.emplace(observations, pilot_size, options.seed);
  if (pilot && !monitor.resumes_after_pilot()) pilot->fit(data, model, plan, monitor, problem);

  const Stopwatch training;
  const TrainingOutcome outcome =
      problem.train(monitor, pilot ? std::optional(pilot->rows()) : std::nullopt);
  const double training_seconds = training.seconds();

  problem.finish(model);
  model.elbo_trace = std::move(monitor.trace);
  gather_rows_in_leader(model, shard);
  return {std::move(model),
          {plan.method, context.device(), context.description(), outcome.stop_reason, outcome.steps,
           outcome.evaluations, monitor.stopwatch.seconds(), training_seconds, survey.entries,
           pilot_size, monitor.resumed(), observations.streamed(), context.workspace_bytes()}};
}

double collapsed_bound(Context& context, const Model& model, const Data& data) {
  validate_parameters(model);
  const ParameterLayout layout = layout_of(model);
  const DataSurvey survey = survey_for(model, data);
  if (survey.rows != layout.rows) {
    throw InvalidArgument(
        fmt::format("data has {} rows, but the model has {}", survey.rows, layout.rows));
  }
  check_rows_for(model, data, survey.rows);
  const FitOptions options{.latent_dim = layout.dims,
                           .latent = model.latent,
                           .kernel = model.kernel.form,
                           .likelihood = model.likelihood,
                           .windows = layout.kernel.windows(),
                           .method = Method::collapsed};
  needs_samples(data, survey, options);
  const Observations observations(context.backend(), data, survey, standardization_of(model));
  const Plan plan{find_groups(data, survey, layout.noise_count == 1)};
  return Problem(observations, data.rows, model, plan, options).collapsed();
}

}  // namespace gplvm
