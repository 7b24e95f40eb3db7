// Handing trained latents on to the rows that started near them.
#pragma once

#include "formulas/rows.hpp"

namespace gplvm {

/// 1 x rows. The number of the nearest anchor, as a double.
struct NearestAnchors : LaneMap {
  ConstView points;   ///< Q x padded rows
  ConstView anchors;  ///< anchors x Q
  double* nearest;

  Index cost() const { return anchors.size() / 4; }
  template <class V>
  GPLVM_FORMULA void run(Index, Index n) const {
    constexpr int kAtOnce = 4;
    V least = V{} + HUGE_VAL;
    V best{};
    for (Index first = 0; first < anchors.rows; first += kAtOnce) {
      V distances[kAtOnce] = {};
      for (Index q = 0; q < anchors.cols; ++q) {
        GPLVM_FORMULA_UNROLL
        for (int k = 0; k < kAtOnce; ++k) {
          const V gap = lanes<V>(points(q, n)) - anchors(at_most(first + k, anchors.rows - 1), q);
          distances[k] += gap * gap;
        }
      }
      GPLVM_FORMULA_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        best = distances[k] < least ? V{} + static_cast<double>(first + k) : best;
        least = distances[k] < least ? distances[k] : least;
      }
    }
    lanes<V>(nearest[n]) = best;
  }
};

/// rows x width. Row rows[i] of `all` becomes row i of `in`, or row sources[i] if those are given.
struct ScatterRows {
  ConstView in;
  const double* sources;
  RowSet rows;
  View all;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    all(rows[i], j) = in(sources ? static_cast<Index>(sources[i]) : i, j);
  }
};

}  // namespace gplvm
