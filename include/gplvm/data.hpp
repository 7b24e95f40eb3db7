#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm {

inline constexpr Index kMaxColumns = Index{1} << 24;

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

/// What is known of each of the N rows beside its observations. Every member may be left out.
struct RowFacts {
  MatrixView<const double> prior_mean;          ///< N x Q; otherwise 0.
  MatrixView<const double> prior_variance;      ///< N x Q; otherwise 1.
  MatrixView<const double> covariates;          ///< N x C. The kernel sees them after the latents.
  MatrixView<const double> covariate_variance;  ///< N x C, if they are uncertain.
  /// Added to every column's mean, or to its log or log odds under a likelihood that has those.
  std::span<const double> offset;
  std::span<const double> exposure;  ///< Multiplies the mean of counts: a cell's library size, say.
  /// Gives the latents a smooth prior over time. It must not fall within a sequence.
  std::span<const double> time;
  std::span<const double> sequence;  ///< Any number for each run of rows; otherwise there is one.

  RowFacts row_range(Index first, Index count) const {
    const auto part = [&](auto all) { return all.empty() ? all : all.subspan(first, count); };
    return {prior_mean.row_range(first, count),
            prior_variance.row_range(first, count),
            covariates.row_range(first, count),
            covariate_variance.row_range(first, count),
            part(offset),
            part(exposure),
            part(time),
            part(sequence)};
  }
};

/// Observations in host memory, dense or sparse. NaN means missing.
struct Data {
  std::variant<DataView, SparseView> values;
  /// Optional, N x D, for dense values. An entry's noise variance is inversely proportional to its
  /// weight. Weight zero means missing, whatever the value is.
  MatrixView<const double> weights;
  RowFacts rows;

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
