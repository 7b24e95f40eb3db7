#include "relatives/exact_training.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "formulas/bound.hpp"
#include "relatives/marginal_likelihood.hpp"
#include "train/lbfgs.hpp"

namespace gplvm {
namespace {

constexpr Index kDefaultMaxSteps = 2000;

/// The point is the free inputs, and then the logarithms of the kernel's parameters and of the
/// noise's excess over its floor.
class ExactObjective {
 public:
  ExactObjective(Backend& backend, ExactGp& gp, Inputs inputs, Frozen frozen)
      : backend_(backend),
        frozen_(frozen),
        gp_(gp),
        inputs_(inputs),
        placed_(backend, gp.kernel, gp.inputs.view()),
        outputs_(backend, gp.outputs.view(), gp.offset, gp.scale),
        likelihood_(backend, outputs_),
        free_count_(inputs == Inputs::given ? 0 : gp.inputs.view().size()),
        parameter_count_(placed_.view().form->parameter_count()) {}

  std::vector<double> start() const {
    std::vector<double> point(gp_.inputs.values.begin(), gp_.inputs.values.begin() + free_count_);
    for (const double value : flat_parameters(gp_.kernel)) point.push_back(std::log(value));
    point.push_back(std::log(std::max(gp_.noise_variance - kNoiseFloor, kNoiseFloor)));
    return point;
  }

  /// Moves the process to the point, apart from its inputs. False if that is out of double's range.
  bool read(const double* point) {
    std::vector<double> values = backend_.to_host(point + free_count_, parameter_count_ + 1);
    for (double& value : values) value = std::exp(value);
    if (!frozen_.kernel) set_flat_parameters(gp_.kernel, values.data());
    if (!frozen_.noise) gp_.noise_variance = kNoiseFloor + values.back();
    return std::ranges::all_of(values, [](double value) { return std::isnormal(value); });
  }

  double evaluate(const double* point, double* gradient) {
    if (!read(point)) return std::numeric_limits<double>::quiet_NaN();
    const std::vector<double> parameters = flat_parameters(gp_.kernel);
    const Scratch placed_parameters(backend_, 1, parameter_count_);
    backend_.from_host(placed_parameters.data, parameters);
    KernelView kernel = placed_.view();
    kernel.parameters = placed_parameters.data;
    if (free_count_ > 0) kernel.inducing.data = point;
    double value = likelihood_.evaluate(kernel, gp_.noise_variance) + outputs_.log_jacobian;
    if (!std::isfinite(value)) return value;

    KernelGradient d_kernel(backend_, outputs_.rows, *kernel.form);
    backend_.from_host(
        gradient + free_count_,
        likelihood_.log_gradient(kernel, parameters, gp_.noise_variance - kNoiseFloor, d_kernel));
    const ConstView free(point, 1, free_count_);
    const double pull = inputs_ == Inputs::under_prior ? 1 : 0;
    backend_.apply(1, free_count_, Combine{1, d_kernel, -pull, free, {gradient, 1, free_count_}});
    if (inputs_ == Inputs::under_prior) {
      value -= static_cast<double>(free_count_) *
               (mean_square(free) + std::log(2 * std::numbers::pi)) / 2;
    }
    return value;
  }

  // A latent's curvature is the variance of the outputs' slopes over the noise. A logarithm's is of
  // the order of the entries that it governs.
  void precondition(const double* point, double* diagonal) {
    read(point);
    const auto columns = static_cast<double>(outputs_.cols);
    const double per_entry = 1 / static_cast<double>(outputs_.size());
    backend_.fill(View(diagonal + free_count_, 1, parameter_count_),
                  frozen_.kernel ? 0 : per_entry);
    backend_.fill(View(diagonal + free_count_ + parameter_count_, 1, 1),
                  frozen_.noise ? 0 : per_entry);
    if (free_count_ == 0) return;
    const Index dims = gp_.inputs.cols;
    std::vector<double> freedom = gp_.kernel.relevance(dims);
    const double clarity = columns * std::ranges::max(gp_.kernel.variance) / gp_.noise_variance;
    for (double& value : freedom) value = frozen_.latents ? 0 : 1 / (1 + clarity * value * value);
    const Scratch row(backend_, 1, dims);
    backend_.from_host(row.data, freedom);
    backend_.copy(ConstView(row.data, outputs_.rows, dims, 0), View(diagonal, outputs_.rows, dims));
  }

 private:
  double mean_square(ConstView values) const {
    const Scratch total(backend_, 1, 1);
    const ConstView row(values.data, 1, values.size());
    backend_.apply(1, row.cols, RowDots{{}, row, row, total.data});
    return backend_.to_host(total.data, 1)[0] / static_cast<double>(row.cols);
  }

  Backend& backend_;
  Frozen frozen_;
  ExactGp& gp_;
  Inputs inputs_;
  PlacedKernel placed_;
  StandardizedOutputs outputs_;
  MarginalLikelihood likelihood_;
  Index free_count_;
  Index parameter_count_;
};

}  // namespace

ExactOutcome train_exact(Context& context, ExactGp& gp, Inputs inputs, const FitOptions& options) {
  const Stopwatch stopwatch;
  Backend& backend = context.backend();
  ExactObjective objective(backend, gp, inputs, options.frozen);
  const Buffer<> point = to_device(backend, objective.start());
  Lbfgs optimizer(
      backend, point,
      {[&](const double* at, double* gradient) { return objective.evaluate(at, gradient); },
       [&](const double* at, const double*, double* diagonal) {
         objective.precondition(at, diagonal);
       }});
  if (!std::isfinite(optimizer.value())) {
    throw NumericalError("the kernel matrix would not factorise; a larger noise_variance may help");
  }

  const Index max_steps = options.max_steps > 0 ? options.max_steps : kDefaultMaxSteps;
  const double least_gain = options.tolerance * static_cast<double>(gp.outputs.view().size());
  std::vector<double> trace;
  const auto gained_under = [&](double gain, Index steps) {
    return std::ssize(trace) > steps && trace.back() - trace.end()[-1 - steps] < gain;
  };
  const auto climb = [&] {
    while (std::ssize(trace) < max_steps) {
      if (!optimizer.step()) return StopReason::no_further_progress;
      trace.push_back(optimizer.value());
      const Progress progress{std::ssize(trace), max_steps, trace.back(), stopwatch.seconds()};
      if (options.on_progress && !options.on_progress(progress)) return StopReason::cancelled;
      // A few parameters converge abruptly, and a line search at the top wastes dear evaluations.
      if (gained_under(least_gain, inputs == Inputs::given ? 10 : 50) ||
          gained_under(1e-5 * least_gain, 1)) {
        return StopReason::converged;
      }
    }
    return StopReason::step_limit;
  };
  const StopReason reason = climb();

  objective.read(point.data);
  if (inputs != Inputs::given) {
    gp.inputs.values = backend.to_host(point.data, gp.inputs.view().size());
  }
  const FitSummary summary{.method = Method::exact,
                           .device = context.device(),
                           .device_description = context.description(),
                           .stop_reason = reason,
                           .steps = std::ssize(trace),
                           .evaluations = optimizer.evaluations(),
                           .training_seconds = stopwatch.seconds(),
                           .entries = gp.outputs.view().size()};
  return {summary, optimizer.value(), std::move(trace)};
}

}  // namespace gplvm
