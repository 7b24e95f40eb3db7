#include "cpu/factorize.hpp"

#include "cpu/kernels.hpp"
#include "cpu/lapack_matrix.hpp"

namespace gplvm::cpu {
namespace {

constexpr Index kLargestForLapack = 128;
constexpr Index kLargestToSubstitute = 12;
constexpr Index kGrain = 12;  // A multiple of the products' block height.

Index first_half(Index size) { return round_up(size / 2, kGrain); }

template <class T>
struct Quarters {
  explicit Quarters(MatrixView<T> square)
      : top(first_half(square.rows)),
        bottom(square.rows - top),
        first(square.row_range(0, top).col_range(0, top)),
        below(square.row_range(top, bottom).col_range(0, top)),
        above(square.row_range(0, top).col_range(top, bottom)),
        second(square.row_range(top, bottom).col_range(top, bottom)) {}

  Index top;
  Index bottom;
  MatrixView<T> first;
  MatrixView<T> below;
  MatrixView<T> above;
  MatrixView<T> second;
};

/// Substitution, unlike a product with an inverted block, keeps the solve backward stable.
void substitute(ConstView lower, bool transposed, View values) {
  const Index last = lower.rows - 1;
  for (Index step = 0; step <= last; ++step) {
    const Index i = transposed ? last - step : step;
    double* row = values.row(i);
    for (Index done = 0; done < step; ++done) {
      const Index k = transposed ? last - done : done;
      const double factor = transposed ? lower(k, i) : lower(i, k);
      const double* known = values.row(k);
#pragma omp simd
      for (Index j = 0; j < values.cols; ++j) row[j] -= factor * known[j];
    }
    const double reciprocal = 1 / lower(i, i);
    for (Index j = 0; j < values.cols; ++j) row[j] *= reciprocal;
  }
}

void solve_strip(const Team& alone, ConstView lower, bool transposed, View values) {
  if (lower.rows <= kLargestToSubstitute) return substitute(lower, transposed, values);
  const Quarters<const double> l(lower);
  const View top = values.row_range(0, l.top);
  const View bottom = values.row_range(l.top, l.bottom);
  if (transposed) {
    solve_strip(alone, l.second, true, bottom);
    multiply(alone, {gplvm::transposed(l.below), bottom, top, Write::add, Shortcut::none, -1});
    solve_strip(alone, l.first, true, top);
  } else {
    solve_strip(alone, l.first, false, top);
    multiply(alone, {l.below, top, bottom, Write::add, Shortcut::none, -1});
    solve_strip(alone, l.second, false, bottom);
  }
}

/// values = L^-1 values, or L^-T values. The columns are independent, so threads never meet.
void solve(const Team& team, ConstView lower, bool transposed, View values) {
  constexpr Index kColumnGrain = 32;
  const Index parts =
      team.parts_for(divide_up(values.cols, kColumnGrain), lower.size() * values.cols / 32);
  team.run(parts, [&](Index part) {
    const Span cols = share(values.cols, part, parts, kColumnGrain);
    solve_strip({team.memory, 1}, lower, transposed, values.col_range(cols.begin, cols.size()));
  });
}

bool invert_small(const Team& team, ConstView factor, View inverse) {
  double storage[kLargestToSubstitute * kLargestToSubstitute] = {};
  const View columns(storage, factor.rows, factor.rows);
  for (Index i = 0; i < factor.rows; ++i) {
    if (factor(i, i) == 0) return false;
    columns(i, i) = 1;
  }
  substitute(factor, true, columns);
  transpose_matrix(team, columns, inverse);
  return true;
}

}  // namespace

bool factorize(const Team& team, View matrix) {
  if (matrix.rows <= kLargestForLapack) {
    LapackMatrix call(matrix, 1);
    LAPACK_dpotrf("U", &call.size, matrix.data, &call.stride, &call.info);
    return call.info == 0;
  }
  const Quarters<double> a(matrix);
  if (!factorize(team, a.first)) return false;
  transpose_matrix(team, a.below, a.above);
  solve(team, a.first, false, a.above);
  transpose_matrix(team, a.above, a.below);
  multiply(team, {a.below, a.above, a.second, Write::add, Shortcut::lower_result, -1});
  return factorize(team, a.second);
}

// Solving X L = I, rather than L X = I, keeps small the residual that whitening by X sees.
bool invert_factor(const Team& team, ConstView factor, View inverse) {
  if (factor.rows <= kLargestToSubstitute) return invert_small(team, factor, inverse);
  const Quarters<const double> l(factor);
  const Quarters<double> x(inverse);
  if (!invert_factor(team, l.first, x.first) || !invert_factor(team, l.second, x.second)) {
    return false;
  }
  multiply(team, {x.second, l.below, x.below, Write::replace, Shortcut::left_is_lower, -1});
  transpose_matrix(team, x.below, x.above);
  solve(team, l.first, true, x.above);
  transpose_matrix(team, x.above, x.below);
  for (Index i = 0; i < x.top; ++i) std::fill_n(x.above.row(i), x.bottom, 0.0);
  return true;
}

}  // namespace gplvm::cpu
