#include "gplvm/fit.hpp"

#include <fmt/format.h>

#include <cmath>

#include "model/bound.hpp"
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

Buffer<> upload_parameters(Backend& backend, const Model& model) {
  Buffer<> parameters(backend, 1, layout_of(model).size());
  backend.from_host(parameters.data, flatten(model));
  return parameters;
}

double finite_bound(Bound& bound, ConstView parameters) {
  const double value = bound.collapsed(parameters.data);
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

std::string_view to_string(StopReason reason) {
  constexpr std::string_view kNames[] = {"converged", "step_limit", "no_further_progress",
                                         "cancelled"};
  return kNames[static_cast<int>(reason)];
}

FitResult fit(const DataView& data, const FitOptions& options) {
  Monitor monitor{options};
  check_options(options);
  const Index rows = checked_shape(data).rows;
  if (rows < 2) throw InvalidArgument("data must have at least two rows");
  const Standardization standardization = find_standardization(data, options.scale_per_column);

  const Method method = choose_method(options, rows);
  Context context(choose_device(options, method, rows), {.threads = options.threads});
  Backend& backend = context.backend();
  const Observations observations(backend, data, standardization);
  Model model = starting_model(backend, observations, standardization, options);
  const Buffer<> parameters = upload_parameters(backend, model);
  Bound bound(backend, observations, layout_of(model), model.jitter);

  const Stopwatch training;
  const TrainingOutcome outcome =
      (method == Method::svi ? train_svi : train_collapsed)(bound, parameters, monitor);
  const double training_seconds = training.seconds();

  // One full pass sets q(v) and gives the exact bound, whichever method ran.
  model.elbo = finite_bound(bound, parameters);
  model.elbo_trace = std::move(monitor.trace);
  model.statistic_a = backend.to_host(bound.statistics().a);
  model.statistic_b = backend.to_host(bound.statistics().b);
  unflatten(backend.to_host(parameters.data, parameters.cols), model);
  return {std::move(model),
          {method, context.device(), context.description(), outcome.stop_reason, outcome.steps,
           outcome.evaluations, monitor.stopwatch.seconds(), training_seconds}};
}

double collapsed_bound(Context& context, const Model& model, const DataView& data) {
  validate_parameters(model);
  const ParameterLayout layout = layout_of(model);
  std::visit(
      [&](auto view) {
        require_shape("data", view, layout.rows, layout.columns);
        require_range("data", view, Range::finite);
      },
      data);
  Backend& backend = context.backend();
  const Observations observations(backend, data, {model.offset, model.scale});
  Bound bound(backend, observations, layout, model.jitter);
  return finite_bound(bound, upload_parameters(backend, model));
}

}  // namespace gplvm
