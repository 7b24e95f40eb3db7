#pragma once

#include "formulas/common.hpp"

namespace gplvm {

/// Arithmetic with no other purpose, in enough independent chains to fill every pipe.
template <class T>
struct MultiplyAddChains {
  static constexpr int kChains = 12;
  static constexpr int kLinks = 64;
  T factor;
  MatrixView<T> values;

  Index cost() const { return kChains * kLinks / 16; }
  GPLVM_FORMULA void operator()(Index i, Index j) const {
    const T first = values(i, j);
    T chains[kChains];
    GPLVM_FORMULA_UNROLL
    for (int c = 0; c < kChains; ++c) chains[c] = first + static_cast<T>(c);
    GPLVM_FORMULA_UNROLL
    for (int outer = 0; outer < 8; ++outer) {
      GPLVM_FORMULA_UNROLL
      for (int inner = 0; inner < kLinks / 8; ++inner) {
        GPLVM_FORMULA_UNROLL
        for (int c = 0; c < kChains; ++c) chains[c] = chains[c] * factor + factor;
      }
    }
    T total = 0;
    GPLVM_FORMULA_UNROLL
    for (int c = 0; c < kChains; ++c) total += chains[c];
    values(i, j) = total;
  }
};

}  // namespace gplvm
