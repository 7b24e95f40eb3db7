#include "train/collapsed.hpp"

#include <cmath>

#include "train/lbfgs.hpp"

namespace gplvm {
namespace {

constexpr Index kDefaultMaxSteps = 5000;
constexpr Index kWarmUpSteps = 40;
constexpr Index kWindow = 50;            // Steps over which the gain is measured.
constexpr Index kStepsPerSpreads = 25;   // Between estimates of points' spreads.
constexpr double kInducingReach = 0.25;  // Of a step, in lengthscales.
constexpr double kMeanReach = 0.5;       // The same, in the latents' units.

// The curvatures of the globals follow the sizes of the problem. Their constants were chosen on
// five data sets together, and a factor of three either way changes little. `lengths` gets the
// natural length of each coordinate of the inducing inputs.
void precondition(Backend& backend, const ParameterLayout& layout, double rows, double entries,
                  bool warming_up, ConstView rates, const double* point, const double* gradient,
                  double* diagonal, View lengths) {
  const auto columns = static_cast<double>(layout.columns);
  const auto inducing = static_cast<double>(layout.inducing_count);
  const auto set = [&](Index first, Index count, double value) {
    backend.fill(View(diagonal + first, 1, count), value);
  };
  const double for_inducing = 0.004 * inducing / rows;
  backend.copy(layout.inducing(rates.data), layout.inducing(diagonal), Part::all, for_inducing);
  for (const KernelFactor& factor : layout.kernel.terms().front().factors) {
    if (factor.kind == KernelFactor::Kind::periodic) continue;
    for (const auto& [first, count, place] : factor.runs) {
      backend.apply(layout.inducing_count, count,
                    InducingPreconditioner{
                        point + layout.first_lengthscale() + factor.first_lengthscale + place,
                        layout.inducing(rates.data).col_range(first, count), for_inducing,
                        layout.inducing(diagonal).col_range(first, count)});
    }
  }
  backend.copy(layout.inducing(diagonal), lengths, Part::all, 1 / for_inducing);
  set(layout.first_lengthscale(), layout.kernel.parameter_count(),
      0.05 / (inducing * columns + rows));
  // Free from the start, these two would explain the data as noise before any structure is found.
  set(layout.signal_variance(), layout.kernel.term_count(),
      warming_up ? 0 : 1 / (inducing * columns));
  set(layout.first_noise(), layout.noise_count,
      warming_up ? 0 : static_cast<double>(layout.noise_count) / entries);
  const View globals(diagonal, 1, rates.cols);
  backend.apply(1, rates.cols, MultiplyElements{globals, rates, 1, false, globals});
  backend.apply(1, layout.rows * layout.dims,
                LatentPreconditioner{layout.spreads(point).data, layout.spreads(gradient).data,
                                     layout.means(diagonal).data, layout.spreads(diagonal).data});
}

}  // namespace

TrainingOutcome train_collapsed(ClosedFormBound& bound, View parameters, ConstView rates,
                                Monitor& monitor) {
  const FitOptions& options = monitor.options;
  const ParameterLayout& layout = bound.layout();
  const Index max_steps =
      monitor.limit_steps(options.max_steps > 0 ? options.max_steps : kDefaultMaxSteps);
  const Index warm_up_steps = std::min(kWarmUpSteps, max_steps / 4);
  const auto entries = static_cast<double>(bound.observations().survey().entries);
  const Shard& shard = bound.observations().shard();
  const auto rows = static_cast<double>(shard.all_rows());
  const double least_gain = options.tolerance * entries;

  const bool guess_spreads = is_point(layout.latent) && layout.dims > 0;
  if (guess_spreads) bound.estimate_spreads(parameters.data);
  bool warming_up = warm_up_steps > 0;
  Backend& backend = bound.backend();
  const Buffer<> lengths(backend, layout.inducing_count, layout.inputs());
  const auto evaluate = [&](const double* point, double* gradient) {
    const double value = bound.collapsed(point);
    bound.collapsed_gradient(gradient);
    shard.follow_leader(backend, {gradient, 1, layout.global_count()});
    return shard.leaders(value);
  };
  const auto scale = [&](const double* point, const double* gradient, double* diagonal) {
    precondition(backend, layout, rows, entries, warming_up, rates, point, gradient, diagonal,
                 lengths);
    if (options.frozen.latents)
      backend.fill(View(diagonal + rates.cols, 1, parameters.cols - rates.cols), 0);
  };
  const auto limit = [&](const double* gradient, double* direction) {
    backend.apply(lengths.rows, lengths.cols,
                  ClipSteps{lengths, kInducingReach, 0, layout.inducing(direction)});
    if (options.frozen.latents) return;
    const ConstView units(rates.data, layout.rows, layout.dims, 0);
    backend.apply(layout.rows, layout.dims,
                  ClipSteps{units, kMeanReach, kMeanReach, layout.means(direction)});
    backend.apply(
        1, layout.rows * layout.dims,
        LimitVarianceSteps{layout.spreads(gradient).data, layout.spreads(direction).data});
  };
  Lbfgs optimizer(backend, parameters, {evaluate, scale, shard, layout.global_count(), limit});
  if (!std::isfinite(optimizer.value())) {
    throw NumericalError("the bound is not finite at the starting point");
  }

  Index steps = 0;
  const auto stop = [&](StopReason reason) {
    return TrainingOutcome{reason, steps, optimizer.evaluations()};
  };
  const VisitState state = [&](StateVisitor& visitor) {
    visitor.numbers("collapsed", steps, warming_up);
    optimizer.visit_state(visitor, layout);
  };
  monitor.resume(shard, state);
  while (!monitor.cancelled()) {
    if (steps > warm_up_steps + kWindow &&
        optimizer.value() - monitor.trace.at(steps - 1 - kWindow) < least_gain) {
      return stop(StopReason::converged);
    }
    if (steps >= max_steps) return stop(StopReason::step_limit);
    const bool moved = optimizer.step();
    if (!moved && !warming_up) return stop(StopReason::no_further_progress);
    if (moved) ++steps;
    if (warming_up && (!moved || steps == warm_up_steps)) {
      warming_up = false;
      optimizer.forget_history();
    }
    if (moved && guess_spreads && steps % kStepsPerSpreads == 0)
      bound.estimate_spreads(parameters.data);
    if (moved) monitor.report(steps, max_steps, optimizer.value(), shard, state);
  }
  return stop(StopReason::cancelled);
}

}  // namespace gplvm
