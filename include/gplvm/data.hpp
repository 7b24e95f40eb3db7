#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm {

/// N x D observations in host memory. They stay in their own type and are converted tile by tile.
using DataView =
    std::variant<MatrixView<const double>, MatrixView<const float>, MatrixView<const std::uint8_t>>;

/// Where a sparse matrix has entries: row n owns those from row_starts[n] up to row_starts[n + 1].
struct SparsePattern {
  Index cols = 0;
  std::span<const Index> row_starts;      ///< N + 1, from 0.
  std::span<const std::int32_t> columns;  ///< One per entry, ascending within a row.

  Index rows() const { return std::ssize(row_starts) - 1; }
};

/// An entry that is NaN is missing, and by default so is one that is absent.
struct SparseView {
  SparsePattern pattern;
  std::span<const double> values;
  bool absent_is_zero = false;  ///< As in a table of counts. Rows are made dense a tile at a time.
};

/// A sparse matrix that owns its host memory.
struct SparseMatrix {
  Index cols = 0;
  std::vector<Index> row_starts = {0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  bool absent_is_zero = false;

  SparseView view() const { return {{cols, row_starts, columns}, values, absent_is_zero}; }
  bool operator==(const SparseMatrix&) const = default;
};

/// Observations in host memory, dense or sparse. NaN means missing.
struct Data {
  std::variant<DataView, SparseView> values;
  /// Optional, N x D, for dense values. An entry's noise variance is inversely proportional to its
  /// weight. Weight zero means missing, whatever the value is.
  MatrixView<const double> weights;

  // NOLINTBEGIN(google-explicit-constructor)
  Data(const DataView& dense, MatrixView<const double> entry_weights = {})
      : values(dense), weights(entry_weights) {}
  template <class T>
  Data(MatrixView<T> dense, MatrixView<const double> entry_weights = {})
      : Data(DataView(MatrixView<const std::remove_const_t<T>>(dense)), entry_weights) {}
  Data(const SparseView& sparse) : values(sparse) {}
  // NOLINTEND(google-explicit-constructor)
};

/// A column of text that travels with the rows and is not modelled.
struct LabelColumn {
  std::string name;
  std::vector<std::string> values;

  bool operator==(const LabelColumn&) const = default;
};

}  // namespace gplvm
