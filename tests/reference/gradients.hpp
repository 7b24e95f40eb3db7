#pragma once

#include <map>
#include <string>

#include "reference/formulas.hpp"
#include "reference/table.hpp"

namespace gplvm::reference {

struct Gradients {
  Named<Real> values;
  /// Per gradient, the root sum of squares of the terms that were added up. Rounding errors scale
  /// with this, however nearly the terms happen to cancel.
  std::map<std::string, Real> term_norms;
};

/// The vector-Jacobian product. `in` holds the inputs, the cotangents, and the outputs. Each factor
/// in formulas.hpp is differentiated with dual numbers.
Gradients gradients(Kind kind, const Named<Real>& in);

}  // namespace gplvm::reference
