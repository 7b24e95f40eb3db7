// Checks and defaults that the GPLVM's relatives share. Each check throws InvalidArgument.
#pragma once

#include <string_view>
#include <vector>

#include "gplvm/kernel.hpp"
#include "ops/checks.hpp"
#include "ops/room.hpp"

namespace gplvm {

void require_columns(std::string_view name, Index columns, Index of_model);
/// Finite and not empty, with `dims` columns if that is given.
void require_inputs(std::string_view name, ConstView inputs, Index dims = 0);
void require_matrix(std::string_view name, const Matrix& matrix, Index cols = 0);
void require_values(std::string_view name, std::span<const double> values, Index size, Range range);
void require_component_count(Index count, Index most);

/// Fills each empty list of parameters with the defaults for these lengths, and repeats a value
/// that is given alone.
Kernel completed(const Kernel& given, const std::vector<double>& lengthscale_of_dimension);

std::vector<double> column_variances(ConstView inputs);
Matrix copy_of(ConstView view);

}  // namespace gplvm
