// Options and a model's arrays by name, for bindings and configuration files. The C interface and
// the Python package go through these, so they need no change when a member is added.
#pragma once

#include <string_view>
#include <vector>

#include "gplvm/export.hpp"
#include "gplvm/fit.hpp"
#include "gplvm/model.hpp"

namespace gplvm {

/// Sets the member of that name from text such as "50", "1e-4", "true" or "svi". An unknown name is
/// an InvalidArgument that lists the known ones. fit() checks the ranges.
GPLVM_API void set_option(FitOptions& options, std::string_view name, std::string_view text);

/// Sets a member of RowFacts, or of Start, to the values. Those of the first, and Start's matrices,
/// are not copied. A vector is one column.
GPLVM_API void set_fact(RowFacts& facts, std::string_view name, MatrixView<const double> values);
GPLVM_API void set_start(Start& start, std::string_view name, MatrixView<const double> values);

struct ModelArray {
  std::vector<Index> shape;  ///< With no, one or two dimensions.
  std::vector<double> values;
};

/// A copy of the numeric member of that name, or the result of the method of that name. An unknown
/// name is an InvalidArgument that lists the known ones.
GPLVM_API ModelArray model_array(const Model& model, std::string_view name);

}  // namespace gplvm
