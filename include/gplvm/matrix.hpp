#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace gplvm {

using Index = std::int64_t;

/// A row-major matrix in memory that someone else owns, on the host or on a device.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;  ///< Elements from the start of one row to the start of the next.

  constexpr MatrixView() = default;
  constexpr MatrixView(T* first, Index row_count, Index col_count, Index row_stride)
      : data(first), rows(row_count), cols(col_count), stride(row_stride) {}
  constexpr MatrixView(T* first, Index row_count, Index col_count)
      : MatrixView(first, row_count, col_count, col_count) {}
  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  constexpr MatrixView(const MatrixView<Mutable>& other)  // NOLINT(google-explicit-constructor)
      : MatrixView(other.data, other.rows, other.cols, other.stride) {}

  /// False for a default-constructed view, which leaves an optional argument out.
  constexpr bool given() const { return data != nullptr; }
  constexpr Index size() const { return rows * cols; }
  constexpr T* row(Index i) const { return data + i * stride; }
  constexpr T& operator()(Index i, Index j) const { return data[i * stride + j]; }

  /// Rows [first, first + count). A view that is not given stays so.
  constexpr MatrixView row_range(Index first, Index count) const {
    return given() ? MatrixView(row(first), count, cols, stride) : MatrixView();
  }
  constexpr MatrixView col_range(Index first, Index count) const {
    return {data + first, rows, count, stride};
  }
};

/// A row-major matrix that owns its host memory.
struct Matrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(Index row_count, Index col_count, double value = 0)
      : rows(row_count),
        cols(col_count),
        values(static_cast<std::size_t>(row_count * col_count), value) {}

  double& operator()(Index i, Index j) { return view()(i, j); }
  double operator()(Index i, Index j) const { return view()(i, j); }
  MatrixView<double> view() { return {values.data(), rows, cols}; }
  MatrixView<const double> view() const { return {values.data(), rows, cols}; }
  bool operator==(const Matrix&) const = default;
};

}  // namespace gplvm
