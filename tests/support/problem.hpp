// The public operations described as data, so that one test body serves them all.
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
  /// Covers only the entries where the problem's "mask" is not zero. Arrays of entries are still
  /// N x D on the host, with zeros elsewhere.
  bool sparse = false;

  /// True for the operations of gplvm/weighted_ops.hpp.
  bool per_entry() const { return kind == Kind::weighted || kind == Kind::predict; }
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

inline constexpr Operation kWeightedOperations[] = {{Kind::weighted},
                                                    {Kind::weighted, false, true}};
inline constexpr Operation kEntryOperations[] = {
    kWeightedOperations[0], kWeightedOperations[1], {Kind::predict}, {Kind::predict, false, true}};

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

/// Two letters from "NMQDP1": the sizes of an argument's rows and columns.
std::string dimensions(const Operation& operation, const std::string& name);

/// Benign inputs and cotangents, the same on every call. Exponents are near 1 at any Q, chol is
/// well conditioned, no cotangent is symmetric, and weights take both signs and zero. Weights per
/// entry and masks leave row 1 and column 1 empty, unless those are the last.
Arrays make_problem(const Operation& operation, const Shape& shape);

/// Zeroes each array of entries where the mask, if there is one, is zero.
Arrays masked(const Operation& operation, Arrays arrays, const Arrays& problem);

/// The problem with NaN in every output and in the gradient of every input that it gives.
Arrays with_blank_results(const Operation& operation, Arrays problem);

}  // namespace gplvm::testing
