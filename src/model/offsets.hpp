// What each row and each column adds to the Gaussian process. Offsets are set before training.
#pragma once

#include "gplvm/fit.hpp"
#include "model/data_survey.hpp"

namespace gplvm {

/// Each row's given offset plus the logarithm of its relative exposure; none if neither is given.
Matrix known_row_offsets(const RowFacts& facts, double typical_exposure);

/// Adds each row's mean residual to its offset, shrunk as if the row had `shrinkage` more entries
/// with none, and sets its variance.
void add_row_effects(const Data& data, const DataSurvey& survey, double shrinkage,
                     Standardization& standardization);

/// Gives a blank model its likelihood, its offsets and its scales.
void fit_offsets(const Data& data, const DataSurvey& survey, const FitOptions& options,
                 Model& model);

}  // namespace gplvm
