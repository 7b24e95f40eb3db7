#include "train/problem.hpp"

#include <cmath>

#include "model/complete_bound.hpp"
#include "model/masked_bound.hpp"
#include "model/sampled_bound.hpp"
#include "train/collapsed.hpp"
#include "train/rates.hpp"
#include "train/svi.hpp"

namespace gplvm {
namespace {

std::unique_ptr<Bound> make_bound(const BoundSetting& setting, const Plan& plan,
                                  std::uint64_t seed) {
  // A draw depends on the row's number within its worker, so workers need different seeds.
  seed += setting.observations.shard().first_row();
  if (plan.sampled) return std::make_unique<SampledBound>(setting, seed);
  if (plan.groups.empty()) return std::make_unique<CompleteBound>(setting);
  return std::make_unique<MaskedBound>(setting, plan.groups);
}

double require_finite_bound(double value) {
  if (!std::isfinite(value)) {
    throw NumericalError("the bound is not finite: a matrix of the model would not factorise");
  }
  return value;
}

}  // namespace

Problem::Problem(const Observations& observations, const RowFacts& facts, const Model& model,
                 const Plan& plan, const FitOptions& options, Place place)
    : method_(plan.method),
      parameters_(observations.backend(), 1, layout_of(model).size(), place),
      rates_(to_device(observations.backend(), global_rates(model, facts, options))),
      side_(observations.backend(), facts, facts.time.empty() ? 0 : model.time_scale),
      bound_(make_bound(
          {observations.backend(), observations, layout_of(model), model.jitter, side_.inputs(),
           model.likelihood, model.degrees_of_freedom, options.frozen.latents},
          plan, options.seed)) {
  observations.backend().from_host(parameters_.data, flatten(model));
}

TrainingOutcome Problem::train(Monitor& monitor, std::optional<RowSet> pilot_rows) {
  if (method_ == Method::svi) return train_svi(*bound_, parameters_, rates_, monitor, pilot_rows);
  return train_collapsed(dynamic_cast<ClosedFormBound&>(*bound_), parameters_, rates_, monitor);
}

void Problem::finish(Model& model) {
  bound_->finish(parameters_.data, model);
  require_finite_bound(model.elbo);
  bound_->write_parameters(model);
}

double Problem::collapsed() {
  return require_finite_bound(dynamic_cast<ClosedFormBound&>(*bound_).collapsed(parameters_.data));
}

}  // namespace gplvm
