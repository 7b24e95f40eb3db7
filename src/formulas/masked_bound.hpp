// The bound of formulas/bound.hpp when columns differ in their weights. Column-side arrays have one
// row per column, or per group of columns that share their weights, their noise and so their S.
#pragma once

#include "formulas/bound.hpp"
#include "formulas/packed.hpp"

namespace gplvm {

struct ColumnGroups {
  const Index* group_of;  ///< D
  const Index* starts;    ///< Groups + 1: where each group's columns are in `members`.
  const Index* members;   ///< D
};

/// rows x groups: each group's first column.
struct ColumnsOfGroups {
  ColumnGroups groups;
  ConstView in;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index g) const {
    out(i, g) = in(i, groups.members[groups.starts[g]]);
  }
};

/// 1 x entries. Renumbers a sparse matrix's columns as groups, hiding all but each group's first.
struct GroupsOfEntries {
  ColumnGroups groups;
  const std::int32_t* columns;
  std::int32_t* out;

  GPLVM_FORMULA void operator()(Index, Index e) const {
    const Index g = groups.group_of[columns[e]];
    out[e] = groups.members[groups.starts[g]] == columns[e] ? static_cast<std::int32_t>(g) : -1;
  }
};

/// D x M: KL(q(v_d) || N(0, I))
struct ColumnDivergence : RowSum {
  const Index* group_of;
  ConstView mean;
  ConstView covariances;
  const double* precision_log_determinants;
  double* out;

  GPLVM_FORMULA double term(Index d, Index i) const {
    return mean(d, i) * mean(d, i) + covariances(group_of[d], packed_index(i, i)) - 1;
  }
  GPLVM_FORMULA void store(Index d, double total) const {
    out[d] = (total + precision_log_determinants[group_of[d]]) / 2;
  }
};

/// D x P: error_d
struct MaskedErrors : RowSum {
  PairIndices pairs;
  const Index* group_of;
  ConstView a;
  ConstView covariances;
  ConstView mean;
  const double* b_dot_mean;
  PlainErrors plain;
  double* out;

  Index cost() const { return 4; }
  GPLVM_FORMULA double term(Index d, Index p) const {
    return a(group_of[d], p) *
           second_moment_coefficient(pairs, p, mean.row(d), covariances(group_of[d], p));
  }
  GPLVM_FORMULA void store(Index d, double total) const {
    out[d] = plain(d) - 2 * b_dot_mean[d] + total;
  }
};

/// groups x P: the data term's gradient by the packed A.
struct MaskedGradientOfA {
  PairIndices pairs;
  ColumnGroups groups;
  ConstView covariances;
  ConstView mean;
  const double* beta;
  View out;

  Index cost() const { return 6; }
  GPLVM_FORMULA void operator()(Index g, Index p) const {
    double total = 0;
    for (Index member = groups.starts[g]; member < groups.starts[g + 1]; ++member) {
      const Index d = groups.members[member];
      total += beta[d] * second_moment_coefficient(pairs, p, mean.row(d), covariances(g, p));
    }
    out(g, p) = -total / 2;
  }
};

}  // namespace gplvm
