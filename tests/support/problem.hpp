// The five public operations described as data, so that one test body serves them all.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "reference/formulas.hpp"
#include "reference/table.hpp"

namespace gplvm::testing {

using reference::Kind;
using Array = reference::Table<double>;
using Arrays = reference::Named<double>;

struct Operation {
  Kind kind = Kind::kernel;
  bool single = false;  ///< float32

  std::vector<std::string> inputs() const;
  std::vector<std::string> outputs() const;
  /// The relative error in norm that rounding explains.
  double tolerance() const { return single ? 4e-6 : 1e-13; }
};

inline constexpr Operation kOperations[] = {{Kind::kernel, false},
                                            {Kind::kernel, true},
                                            {Kind::psi, false},
                                            {Kind::psi, true},
                                            {Kind::statistics, false}};

struct Shape {
  Index n = 0;
  Index m = 0;
  Index q = 0;
  Index d = 0;
};

/// Both print valid test names.
std::ostream& operator<<(std::ostream& stream, const Operation& operation);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// An argument's name without its "d_".
std::string primal_name(const std::string& name);

/// Two letters from "NMQD1": the sizes of an argument's rows and columns.
std::string dimensions(const std::string& name);

/// Benign inputs and cotangents, the same on every call. Exponents are near 1 at any Q, chol is
/// well conditioned, no cotangent is symmetric, and weights take both signs and zero.
Arrays make_problem(const Operation& operation, const Shape& shape);

/// The problem with NaN in every output and in the gradient of every input that it gives.
Arrays with_blank_results(const Operation& operation, Arrays problem);

}  // namespace gplvm::testing
