// The parts of Model::validate, and the checks of what is used with a model.
#pragma once

#include "gplvm/model.hpp"
#include "model/data_survey.hpp"

namespace gplvm {

/// What the collapsed bound depends on.
void validate_parameters(const Model& model);
/// That, and q(v).
void validate_for_prediction(const Model& model);

/// Throws InvalidArgument unless the data have the model's columns.
DataSurvey survey_for(const Model& model, const Data& data);

/// Throws NumericalError unless every value is finite.
void require_finite_result(const Matrix& result);

}  // namespace gplvm
