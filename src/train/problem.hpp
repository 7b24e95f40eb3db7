#pragma once

#include <memory>
#include <optional>

#include "model/closed_form_bound.hpp"
#include "model/side_information.hpp"
#include "train/monitor.hpp"
#include "train/plan.hpp"

namespace gplvm {

/// Calls visit(matrix) for each array of a model that has a row for each row of the data.
template <class Visit>
void for_each_row_array(Model& model, Visit visit) {
  for (Matrix* array :
       {&model.latent_mean, &model.latent_variance, &model.latent_covariance, &model.row_offset}) {
    if (array->cols > 0) visit(*array);
  }
}

/// A model's parameters and its bound over some observations, on their back end.
class Problem {
 public:
  Problem(const Observations& observations, const RowFacts& facts, const Model& model,
          const Plan& plan, const FitOptions& options, Place place = Place::device);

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
  Buffer<> rates_;
  SideInformation side_;
  std::unique_ptr<Bound> bound_;
};

}  // namespace gplvm
