// Formulas over the entries of a chunk of rows, written once for dense and sparse data. An entry
// formula takes a locator `at`: at(array) is this entry's element, at.row its row in the chunk and
// at.column its column.
#pragma once

#include <cstdint>
#include <numbers>

#include "formulas/common.hpp"
#include "formulas/rows.hpp"

namespace gplvm {

/// Some rows of a sparse matrix. Its arrays of entries are those of the whole matrix.
struct SparseRows {
  RowSet rows;
  const Index* starts = nullptr;
  const std::int32_t* columns = nullptr;

  GPLVM_FORMULA Index begin(Index i) const { return starts[rows[i]]; }
  GPLVM_FORMULA Index end(Index i) const { return starts[rows[i] + 1]; }
};

struct DenseEntry {
  Index row;
  Index column;

  template <class T>
  GPLVM_FORMULA T& operator()(const MatrixView<T>& array) const {
    return array(row, column);
  }
};

struct SparseEntry {
  Index index;
  Index row;
  Index column;

  template <class T>
  GPLVM_FORMULA T& operator()(const MatrixView<T>& array) const {
    return array.data[index];
  }
};

/// rows x D
template <class F>
struct OnDense {
  F formula;

  Index cost() const { return cost_of(formula); }
  GPLVM_FORMULA void operator()(Index i, Index d) const { formula(DenseEntry{i, d}); }
};

/// rows x sharers
template <class F>
struct OnSparse {
  F formula;
  SparseRows pattern;
  Index sharers;

  Index cost() const { return 100; }
  GPLVM_FORMULA void operator()(Index i, Index sharer) const {
    for (Index e = pattern.begin(i) + sharer; e < pattern.end(i); e += sharers) {
      formula(SparseEntry{e, i, pattern.columns[e]});
    }
  }
};

/// out = base + factor * column_factors_d * weight * value, where a weight of zero hides its value.
/// `base` and `value` may be left out, and `column_factors` null.
struct WeighEntries {
  ConstView weight;
  ConstView value;
  View out;
  const double* column_factors = nullptr;
  double factor = 1;
  ConstView base = {};

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    double product = value.given() ? at(value) : 1;
    product = at(weight) == 0 ? 0 : at(weight) * product;
    if (column_factors) product *= column_factors[at.column];
    at(out) = factor * product + (base.given() ? at(base) : 0);
  }
};

/// out = value, or zero where the weight is zero.
struct HideUnweighted {
  ConstView weight;
  ConstView value;
  View out;

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    const double kept = at(value);
    at(out) = at(weight) == 0 ? 0 : kept;
  }
};

/// For the start: a value of weight under 1 is moved towards its column's mean, zero.
struct ShrinkDoubtful {
  ConstView weight;
  ConstView value;
  View out;

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    at(out) = at_most(at(weight), 1.0) * at(value);
  }
};

/// Takes the rows' offsets, which are in the data's units, from standardised values.
struct SubtractRowOffsets {
  const double* row_offsets;
  const double* inverse_scale;
  ConstView observed;  ///< Left out for ones.
  View y;

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    at(y) -= row_offsets[at.row] * inverse_scale[at.column] * (observed.given() ? at(observed) : 1);
  }
};

/// Turns E f^2 - Psi0 into the variance. Rounding could leave that just below zero.
struct FinishVariance {
  ConstView mean;
  View variance;
  const double* psi0;

  template <class At>
  GPLVM_FORMULA void operator()(At at) const {
    at(variance) = at_least(psi0[at.row] + at(variance) - at(mean) * at(mean), 0.0);
  }
};

struct GaussianExpectedLogLikelihood {
  ConstView y;
  ConstView weights;
  ConstView mean;
  ConstView variance;
  View out;
  View d_mean;  ///< This and the next may be left out.
  View d_variance;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index i, Index j) const {
    const double weight = weights(i, j);
    const double residual = weight == 0 ? 0 : y(i, j) - mean(i, j);
    out(i, j) = weight == 0 ? 0
                            : (log(weight / (2 * std::numbers::pi)) -
                               weight * (residual * residual + variance(i, j))) /
                                  2;
    if (d_mean.given()) d_mean(i, j) = weight * residual;
    if (d_variance.given()) d_variance(i, j) = -weight / 2;
  }
};

/// rows x D. Like ReadObservations, for data with holes: those get zero in every output.
template <class T>
struct ReadMaskedObservations {
  ReadObservations<T> plain;
  ConstView all_weights;  ///< Left out for ones.
  double weight_factor;
  View weights;
  View observed;

  ReadMaskedObservations for_row(Index i) const {
    return {plain.for_row(i), all_weights, weight_factor, weights, observed};
  }
  GPLVM_FORMULA void operator()(Index i, Index d) const {
    const double value = plain.value(i, d);
    const double weight = all_weights.given() ? weight_factor * all_weights(plain.rows[i], d) : 1;
    const bool present = (value == value) & (weight != 0);
    plain.out(i, d) = present ? value : 0;
    weights(i, d) = present ? weight : 0;
    observed(i, d) = present ? 1 : 0;
  }
};

}  // namespace gplvm
