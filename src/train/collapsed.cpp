#include "train/collapsed.hpp"

#include <cmath>

#include "train/lbfgs.hpp"
#include "train/tune.hpp"

namespace gplvm {
namespace {

constexpr Index kDefaultMaxSteps = 5000;
constexpr Index kWindow = 50;

void precondition(Backend& backend, const ParameterLayout& layout, bool warming_up,
                  const double* point, double* diagonal) {
  const auto rows = static_cast<double>(layout.rows);
  const auto columns = static_cast<double>(layout.columns);
  const auto inducing = static_cast<double>(layout.inducing_count);
  backend.apply(1, layout.rows * layout.dims,
                Exponentiate{layout.log_variances(point).data, layout.means(diagonal).data});
  backend.fill(View(layout.log_variances(diagonal).data, 1, layout.rows * layout.dims), tune("PV", 2));
  std::vector<double> g(layout.global_count());
  const std::vector<double> p = backend.to_host(point, layout.global_count());
  std::vector<double> mv(layout.dims);
  for (Index n = 0; n < layout.rows; ++n) for (Index q = 0; q < layout.dims; ++q) mv[q] += 1 / layout.means(diagonal)(n, q) / rows;
  for (Index i = 0; i < layout.first_lengthscale(); ++i) {
    const Index q = i % layout.dims;
    const double l2 = std::exp(2 * p[layout.first_lengthscale() + q]);
    g[i] = tune("PZ", 1) * inducing / rows * (tune("ZMODE", 0) == 0 ? 1 / mv[q] : tune("ZMODE", 0) == 1 ? std::min(l2, tune("ZCAP", 100)) * 0.01 : 0.01);
  }
  for (Index q = 0; q < layout.dims; ++q) g[layout.first_lengthscale() + q] = tune("PL", 1) / rows;
  g[layout.signal_variance()] = warming_up && tune("HOLDSIG", 1) ? 0 : tune("PS", 1) / rows;
  for (Index i = 0; i < layout.noise_count; ++i) g[layout.first_noise() + i] = warming_up ? 0 : tune("PN", 2) * layout.noise_count / (rows * columns);
  backend.from_host(diagonal, g);
}

}  // namespace

TrainingOutcome train_collapsed(Bound& bound, View parameters, Monitor& monitor) {
  const FitOptions& options = monitor.options;
  const ParameterLayout& layout = bound.layout();
  const Index max_steps = options.max_steps > 0 ? options.max_steps : kDefaultMaxSteps;
  const Index warm_up_steps = std::min<Index>(tune("WARM", 30), max_steps / 4);
  const double least_gain = options.tolerance * static_cast<double>(layout.rows * layout.columns);

  bool warming_up = warm_up_steps > 0;
  Lbfgs optimizer(bound.backend(), parameters,
                  {[&](const double* point, double* gradient) {
                     const double value = bound.collapsed(point);
                     bound.collapsed_gradient(gradient);
                     return value;
                   },
                   [&](const double* point, double* diagonal) {
                     precondition(bound.backend(), layout, warming_up, point, diagonal);
                   }});
  if (!std::isfinite(optimizer.value())) {
    throw NumericalError("the bound is not finite at the starting point");
  }

  Index steps = 0;
  const auto stop = [&](StopReason reason) {
    return TrainingOutcome{reason, steps, optimizer.evaluations()};
  };
  while (steps < max_steps) {
    const bool moved = optimizer.step();
    if (!moved && !warming_up) return stop(StopReason::no_further_progress);
    if (moved && !monitor.report(++steps, max_steps, optimizer.value())) {
      return stop(StopReason::cancelled);
    }
    if (warming_up && (!moved || steps == warm_up_steps)) {
      warming_up = false;
      optimizer.forget_history();
    }
    if (steps > warm_up_steps + kWindow &&
        optimizer.value() - monitor.trace[steps - 1 - kWindow] < least_gain) {
      return stop(StopReason::converged);
    }
  }
  return stop(StopReason::step_limit);
}

}  // namespace gplvm
