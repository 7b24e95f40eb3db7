#include "gplvm/fit.hpp"

#include <fmt/format.h>

#include <cmath>
#include <memory>
#include <numeric>

#include "model/complete_bound.hpp"
#include "model/masked_bound.hpp"
#include "model/sampled_bound.hpp"
#include "model/validation.hpp"
#include "ops/checks.hpp"
#include "train/collapsed.hpp"
#include "train/start.hpp"
#include "train/svi.hpp"
#include "train/svi_schedule.hpp"

namespace gplvm {
namespace {

constexpr Index kMostRowsForCollapsed = 20000;
// Rows per step times M^2. Around here, what an H100 saves over a fit repays starting it.
constexpr double kLeastWorkForGpu = 2.5e6;

void require_between(std::string_view name, Index value, Index low, Index high) {
  if (value < low || value > high) {
    throw InvalidArgument(fmt::format("{} must be from {} to {}, not {}", name, low, high, value));
  }
}

void check_options(const FitOptions& options) {
  constexpr Index kHuge = Index{1} << 40;
  require_between("latent_dim", options.latent_dim, 1, kMaxLatentDim);
  require_between("inducing", options.inducing, 1, kMaxInducing);
  require_between("batch_size", options.batch_size, 0, kHuge);
  require_between("max_steps", options.max_steps, 0, kHuge);
  require_range("tolerance", ConstView(&options.tolerance, 1, 1), Range::non_negative);
  if (options.method == Method::collapsed && options.batch_size > 0) {
    throw InvalidArgument("batch_size is for the svi method: the collapsed one uses every row");
  }
  if (options.method == Method::collapsed && options.covariance == Covariance::shared_basis) {
    throw InvalidArgument("the shared-basis covariance needs the svi method");
  }
}

/// The group of each column under a full covariance; none for complete data.
std::vector<Index> find_groups(const Data& data, const DataSurvey& survey, bool shared_noise) {
  if (!survey.weighted) return {};
  if (shared_noise) return find_column_patterns(data, survey);
  std::vector<Index> groups(survey.columns);
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

/// Whether to give up full covariances, which cost M^2 for each group that a row touches.
bool choose_sampling(const FitOptions& options, const DataSurvey& survey,
                     const std::vector<Index>& group_of) {
  // The values in one array of packed covariances, of which a fit holds about eight.
  constexpr Index kComfortableValues = Index{1} << 23;
  constexpr Index kMostValues = Index{1} << 27;
  constexpr Index kFewGroupsPerRow = 200;
  constexpr Index kSmallWork = 200'000'000;
  if (!survey.weighted) return false;  // Complete columns share a basis exactly.
  require_between("inducing, for data with holes,", options.inducing, 1, kMaxWeightedInducing);
  const Index groups = std::ranges::max(group_of) + 1;
  const Index values = groups * packed_size(options.inducing);
  if (options.covariance == Covariance::full || options.method == Method::collapsed) {
    if (values <= kMostValues) return false;
    throw InvalidArgument(
        fmt::format("a full covariance for each of {} patterns of holes would take about {} GiB; "
                    "use the shared-basis covariance or fewer inducing inputs",
                    groups, values >> 24));
  }
  const Index per_row = survey.sparse ? survey.entries / survey.rows : groups;
  const bool cheap = per_row <= kFewGroupsPerRow || values <= kSmallWork / survey.rows;
  return options.covariance == Covariance::shared_basis || values > kComfortableValues || !cheap;
}

std::unique_ptr<ClosedFormBound> closed_form_bound(const BoundSetting& setting,
                                                   const std::vector<Index>& group_of) {
  if (group_of.empty()) return std::make_unique<CompleteBound>(setting);
  return std::make_unique<MaskedBound>(setting, group_of);
}

Method choose_method(const FitOptions& options, Index rows) {
  if (options.method != Method::automatic) return options.method;
  return options.batch_size > 0 || rows > kMostRowsForCollapsed ? Method::svi : Method::collapsed;
}

Device choose_device(const FitOptions& options, Method method, Index rows) {
  if (options.device.kind != Device::Kind::automatic) return options.device;
  const Index step_rows = method == Method::svi ? svi_batch_size(options, rows) : rows;
  const double work = static_cast<double>(step_rows) * std::pow(options.inducing, 2);
  return work >= kLeastWorkForGpu && !find_cuda_devices().devices.empty() ? Device::cuda()
                                                                          : Device::cpu();
}

double require_finite_bound(double value) {
  if (!std::isfinite(value)) {
    throw NumericalError("the bound is not finite: a matrix of the model would not factorise");
  }
  return value;
}

}  // namespace

std::string_view to_string(Method method) {
  constexpr std::string_view kNames[] = {"auto", "collapsed", "svi"};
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
  Monitor monitor{options};
  check_options(options);
  const DataSurvey survey = survey_data(data);
  if (survey.rows < 2) throw InvalidArgument("data must have at least two rows");
  if (survey.entries == 0) throw InvalidArgument("data must have an observed entry");
  const Standardization standardization =
      find_standardization(data, survey, options.scale_per_column);
  const std::vector<Index> groups = find_groups(data, survey, !options.noise_per_column);
  const bool sampled = choose_sampling(options, survey, groups);
  const Method method = sampled ? Method::svi : choose_method(options, survey.rows);

  Context context(choose_device(options, method, survey.rows), {.threads = options.threads});
  Backend& backend = context.backend();
  const Observations observations(backend, data, survey, standardization);
  Model model = starting_model(backend, observations, standardization, options, method);
  const Buffer<> parameters = to_device(backend, flatten(model));
  const BoundSetting setting{backend, observations, layout_of(model), model.jitter};
  const std::unique_ptr<ClosedFormBound> closed_form =
      sampled ? nullptr : closed_form_bound(setting, groups);
  const std::unique_ptr<Bound> with_samples =
      sampled ? std::make_unique<SampledBound>(setting, options.seed) : nullptr;
  Bound& bound = sampled ? *with_samples : *closed_form;

  const Stopwatch training;
  const TrainingOutcome outcome = method == Method::svi
                                      ? train_svi(bound, parameters, monitor)
                                      : train_collapsed(*closed_form, parameters, monitor);
  const double training_seconds = training.seconds();

  bound.finish(parameters.data, model);
  require_finite_bound(model.elbo);
  model.elbo_trace = std::move(monitor.trace);
  unflatten(backend.to_host(parameters.data, parameters.cols), model);
  return {std::move(model),
          {method, context.device(), context.description(), outcome.stop_reason, outcome.steps,
           outcome.evaluations, monitor.stopwatch.seconds(), training_seconds}};
}

double collapsed_bound(Context& context, const Model& model, const Data& data) {
  validate_parameters(model);
  const ParameterLayout layout = layout_of(model);
  const DataSurvey survey = survey_for(model, data);
  if (survey.rows != layout.rows) {
    throw InvalidArgument(
        fmt::format("data has {} rows, but the model has {}", survey.rows, layout.rows));
  }
  Backend& backend = context.backend();
  const Observations observations(backend, data, survey, standardization_of(model));
  const auto bound = closed_form_bound({backend, observations, layout, model.jitter},
                                       find_groups(data, survey, layout.noise_count == 1));
  return require_finite_bound(bound->collapsed(to_device(backend, flatten(model)).data));
}

}  // namespace gplvm
