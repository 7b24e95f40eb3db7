#pragma once

#include "formulas/entries.hpp"

namespace gplvm {

/// rows x sharers. Writes sparse rows' entries into a dense tile, and leaves the rest as it is.
struct SpreadEntries {
  SparseRows pattern;
  Index sharers;
  const double* values;
  View out;

  Index cost() const { return 100; }
  GPLVM_FORMULA void operator()(Index i, Index sharer) const {
    for (Index e = pattern.begin(i) + sharer; e < pattern.end(i); e += sharers) {
      out(i, pattern.columns[e]) = values[e];
    }
  }
};

}  // namespace gplvm
