// Element-wise matrix formulas that belong to no model.
#pragma once

#include "formulas/common.hpp"

namespace gplvm {

template <class T>
struct Fill {
  MatrixView<T> out;
  T value;
  const T* instead = nullptr;  ///< A value in the back end's memory.

  GPLVM_FORMULA void operator()(Index i, Index j) const { out(i, j) = instead ? *instead : value; }
};

enum class Part { all, lower, mirrored_lower, sum_with_transpose };

/// out = factor * the chosen part of in. Only `all` and `lower` may work in place.
template <class From, class To>
struct Copy {
  MatrixView<const From> in;
  MatrixView<To> out;
  Part part = Part::all;
  From factor = 1;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    From value = 0;
    if (part == Part::sum_with_transpose) {
      value = in(i, j) + in(j, i);
    } else if (part == Part::all || j <= i) {
      value = in(i, j);
    } else if (part == Part::mirrored_lower) {
      value = in(j, i);
    }
    out(i, j) = static_cast<To>(factor * value);
  }
};

/// out = in^T, plus the old out if `add` is set.
struct Transpose {
  ConstView in;
  View out;
  bool add;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index i, Index j) const {
    out(i, j) = in(j, i) + (add ? out(i, j) : 0);
  }
};

/// Row i of out is row rows[i] of in.
struct GatherRows {
  ConstView in;
  const Index* rows;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const { out(i, j) = in(rows[i], j); }
};

/// out = x_factor x + y_factor y
struct Combine {
  double x_factor;
  ConstView x;
  double y_factor;
  ConstView y;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    out(i, j) = x_factor * x(i, j) + y_factor * y(i, j);
  }
};

/// out = in diag(factors)
struct ScaleColumns {
  ConstView in;
  const double* factors;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const { out(i, j) = in(i, j) * factors[j]; }
};

/// out = diag(factors) in
struct ScaleRows {
  ConstView in;
  const double* factors;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const { out(i, j) = in(i, j) * factors[i]; }
};

/// out = factor * x * y, plus the old out if `add` is set.
struct MultiplyElements {
  ConstView x;
  ConstView y;
  double factor;
  bool add;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    out(i, j) = factor * x(i, j) * y(i, j) + (add ? out(i, j) : 0);
  }
};

/// Adds factor * *value to the diagonal. Its index space is 1 x size.
struct AddToDiagonal {
  View matrix;
  double factor;
  const double* value;

  GPLVM_FORMULA void operator()(Index, Index j) const { matrix(j, j) += factor * *value; }
};

/// *out += factor * the sum of one row.
template <class T>
struct AddTotal : RowSum {
  const T* values;
  Index step;
  double factor;
  double* out;

  GPLVM_FORMULA double term(Index, Index j) const { return values[j * step]; }
  GPLVM_FORMULA void store(Index, double total) const { *out += factor * total; }
};

/// out_i = x_i . y_i. A stride of zero repeats one row.
struct RowDots : RowSum {
  ConstView x;
  ConstView y;
  double* out;

  GPLVM_FORMULA double term(Index i, Index j) const { return x(i, j) * y(i, j); }
  GPLVM_FORMULA void store(Index i, double total) const { out[i] = total; }
};

/// out_j += sum_i x_ij y_ij
struct AddColumnDots : ColumnSum {
  ConstView x;
  ConstView y;
  double* out;

  GPLVM_FORMULA double term(Index i, Index j) const { return x(i, j) * y(i, j); }
  GPLVM_FORMULA void store(Index j, double total) const { out[j] += total; }
};

/// Raises the flag if a value is NaN or outside [lowest, highest]. Every writer writes the same.
template <class T>
struct FlagOutside {
  MatrixView<const T> values;
  T lowest;
  T highest;
  int* flag;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    if (!(values(i, j) >= lowest && values(i, j) <= highest)) *flag = 1;
  }
};

}  // namespace gplvm
