// Dense matrices over any scalar, and the little linear algebra that the reference needs.
#pragma once

#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm::reference {

using Real = long double;

/// Row-major. A vector is one column and a scalar is 1 x 1.
template <class T>
struct Table {
  Index rows = 0;
  Index cols = 0;
  std::vector<T> values;

  static Table filled(Index row_count, Index col_count, T value = T(0)) {
    return {row_count, col_count,
            std::vector<T>(static_cast<std::size_t>(row_count * col_count), value)};
  }
  T& operator()(Index i, Index j = 0) { return values[static_cast<std::size_t>(i * cols + j)]; }
  const T& operator()(Index i, Index j = 0) const {
    return values[static_cast<std::size_t>(i * cols + j)];
  }
};

/// The arguments of an operation, under their names in gplvm/ops.hpp. The cotangent or gradient of
/// "x" is "d_x", and an absent name is an argument left out.
template <class T>
using Named = std::map<std::string, Table<T>>;

template <class To, class From>
Table<To> cast(const Table<From>& table) {
  return {table.rows, table.cols, std::vector<To>(table.values.begin(), table.values.end())};
}

template <class To, class From>
Named<To> cast(const Named<From>& tables) {
  Named<To> result;
  for (const auto& [name, table] : tables) result[name] = cast<To>(table);
  return result;
}

template <class T>
Table<T> transposed(const Table<T>& a) {
  auto result = Table<T>::filled(a.cols, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) result(j, i) = a(i, j);
  }
  return result;
}

template <class T>
Table<T> row_of(const Table<T>& a, Index i) {
  return {1, a.cols, {a.values.begin() + i * a.cols, a.values.begin() + (i + 1) * a.cols}};
}

template <class T>
Table<T> column_of(const Table<T>& a, Index j) {
  auto result = Table<T>::filled(a.rows, 1);
  for (Index i = 0; i < a.rows; ++i) result(i) = a(i, j);
  return result;
}

/// The lower triangle, row by row, as one row. Entries off the diagonal are multiplied by `factor`.
template <class T>
Table<T> packed(const Table<T>& square, const T& factor = T(1)) {
  Table<T> result{1, square.rows * (square.rows + 1) / 2, {}};
  for (Index i = 0; i < square.rows; ++i) {
    for (Index j = 0; j < i; ++j) result.values.push_back(factor * square(i, j));
    result.values.push_back(square(i, i));
  }
  return result;
}

/// The symmetric matrix that row `row` packs, with `factor` as above.
template <class T>
Table<T> unpacked(const Table<T>& rows, Index row, Index size, const T& factor = T(1)) {
  auto square = Table<T>::filled(size, size);
  for (Index i = 0, at = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) square(i, j) = square(j, i) = factor * rows(row, at++);
    square(i, i) = rows(row, at++);
  }
  return square;
}

/// The sum of the element-wise products.
template <class T>
T dot(const Table<T>& a, const Table<T>& b) {
  T sum = 0;
  for (std::size_t at = 0; at < a.values.size(); ++at) sum = sum + a.values[at] * b.values[at];
  return sum;
}

/// Row `to` of `target` += factor * row `from` of `source`. Skipping zero factors lets a test with
/// a thousand inducing points finish, given sparse matrices.
template <class T>
void add_row(Table<T>& target, Index to, const T& factor, const Table<T>& source, Index from) {
  if (factor == T(0)) return;
  for (Index j = 0; j < target.cols; ++j) target(to, j) = target(to, j) + factor * source(from, j);
}

template <class T>
Table<T> plus(Table<T> a, const Table<T>& b) {
  for (Index i = 0; i < a.rows; ++i) add_row(a, i, T(1), b, i);
  return a;
}

template <class T>
Table<T> product(const Table<T>& a, const Table<T>& b) {
  auto result = Table<T>::filled(a.rows, b.cols);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.cols; ++k) add_row(result, i, a(i, k), b, k);
  }
  return result;
}

/// L^-1 x, from the lower triangle of L.
template <class T>
Table<T> solve_lower(const Table<T>& lower, Table<T> x) {
  for (Index i = 0; i < x.rows; ++i) {
    for (Index k = 0; k < i; ++k) add_row(x, i, -lower(i, k), x, k);
    for (Index j = 0; j < x.cols; ++j) x(i, j) = x(i, j) / lower(i, i);
  }
  return x;
}

/// The lower Cholesky factor. It holds NaN if `a` is not positive definite.
template <class T>
Table<T> cholesky(const Table<T>& a) {
  auto lower = Table<T>::filled(a.rows, a.cols);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = j; i < a.rows; ++i) {
      T rest = a(i, j);
      for (Index k = 0; k < j; ++k) rest -= lower(i, k) * lower(j, k);
      lower(i, j) = i == j ? std::sqrt(rest) : rest / lower(j, j);
    }
  }
  return lower;
}

}  // namespace gplvm::reference
