// Tables with holes, in each of the ways that the library takes them.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "gplvm/data.hpp"
#include "support/random.hpp"

namespace gplvm::testing {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// What a masked entry may hold, none of which may show in a result.
inline constexpr double kFillers[] = {0, kNan, 1e30, -kInfinity};

/// Replaces about that share of the entries with NaN.
inline Matrix with_holes(Matrix table, double share, std::uint64_t seed = 11) {
  Random random(seed);
  for (double& value : table.values) {
    if (random.uniform() < share) value = kNan;
  }
  return table;
}

inline void empty_row(Matrix& table, Index n) {
  for (Index d = 0; d < table.cols; ++d) table(n, d) = kNan;
}

inline void fill_column(Matrix& table, Index d, double value) {
  for (Index n = 0; n < table.rows; ++n) table(n, d) = value;
}

inline Matrix with_holes_filled(Matrix table, double filler) {
  for (double& value : table.values) value = std::isnan(value) ? filler : value;
  return table;
}

/// Weights: 0 at the holes and 1 elsewhere.
inline Matrix mask_of(Matrix table) {
  for (double& value : table.values) value = std::isnan(value) ? 0 : 1;
  return table;
}

inline SparseMatrix to_sparse(const Matrix& table) {
  SparseMatrix sparse{.cols = table.cols};
  for (Index n = 0; n < table.rows; ++n) {
    for (Index d = 0; d < table.cols; ++d) {
      if (std::isnan(table(n, d))) continue;
      sparse.columns.push_back(static_cast<std::int32_t>(d));
      sparse.values.push_back(table(n, d));
    }
    sparse.row_starts.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

struct PatternFault {
  const char* blamed;
  void (*spoil)(SparseMatrix&);
};

/// Each makes a pattern malformed, provided that its first row has two entries.
inline constexpr PatternFault kPatternFaults[] = {
    {"row_starts", [](SparseMatrix& s) { s.row_starts.clear(); }},
    {"row_starts", [](SparseMatrix& s) { s.row_starts.front() = 1; }},
    {"row_starts", [](SparseMatrix& s) { s.row_starts.back() += 1; }},
    {"row_starts", [](SparseMatrix& s) { s.row_starts[2] = -1; }},
    {"row_starts", [](SparseMatrix& s) { s.row_starts[1] = Index{1} << 40; }},
    {"columns", [](SparseMatrix& s) { s.columns.front() = -1; }},
    {"columns", [](SparseMatrix& s) { s.columns.back() = static_cast<std::int32_t>(s.cols); }},
    {"columns", [](SparseMatrix& s) { s.columns[1] = s.columns[0]; }},
    {"columns", [](SparseMatrix& s) { std::swap(s.columns[0], s.columns[1]); }}};

}  // namespace gplvm::testing
