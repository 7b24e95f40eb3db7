// Which combinations of the model's choices have a meaning, and which have a closed form.
#pragma once

#include "gplvm/fit.hpp"
#include "model/data_survey.hpp"

namespace gplvm {

/// Throws InvalidArgument, with the reason, for choices that do not suit each other or the data.
void check_choices(const Data& data, const DataSurvey& survey, const FitOptions& options);

/// Whether only the sampled bound can serve. Throws InvalidArgument if the options rule that out.
bool needs_samples(const Data& data, const DataSurvey& survey, const FitOptions& options);

}  // namespace gplvm
