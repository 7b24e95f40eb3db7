#pragma once

#include <memory>
#include <optional>

#include "model/closed_form_bound.hpp"
#include "train/monitor.hpp"
#include "train/plan.hpp"

namespace gplvm {

/// Calls visit(matrix) for each array of a model that has a row for each row of the data.
template <class Visit>
void for_each_row_array(Model& model, Visit visit) {
  visit(model.latent_mean);
  visit(model.latent_variance);
}

/// A model's parameters and its bound over some observations, on their back end.
class Problem {
 public:
  Problem(const Observations& observations, const Model& model, const Plan& plan,
          std::uint64_t seed, Place place = Place::device);

  /// `pilot_rows` are those that a pilot fit has trained, if there was one.
  TrainingOutcome train(Monitor& monitor, std::optional<RowSet> pilot_rows = {});
  /// Writes the parameters, q(v) and the bound into a model of the same shape.
  void finish(Model& model);
  /// For a plan that can collapse.
  double collapsed();

  const ParameterLayout& layout() const { return bound_->layout(); }
  double* parameters() const { return parameters_.data; }

 private:
  Method method_;
  Buffer<> parameters_;
  std::unique_ptr<Bound> bound_;
};

}  // namespace gplvm
