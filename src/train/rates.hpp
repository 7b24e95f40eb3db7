#pragma once

#include <vector>

#include "gplvm/fit.hpp"

namespace gplvm {

/// For each global of the flat vector, the size of change that counts as one: zero if it is frozen,
/// and for an inducing input the spread of an input that is in the user's own units.
std::vector<double> global_rates(const Model& start, const RowFacts& facts,
                                 const FitOptions& options);

/// Whether the user, and not the standard prior, sets the scale of the kernel's input q.
bool has_own_units(Index q, const RowFacts& facts, const FitOptions& options);

/// The standard deviation of a column, or 1 if it is constant.
double spread_of_column(const Matrix& values, Index column);

}  // namespace gplvm
