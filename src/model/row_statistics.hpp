#pragma once

#include "backend/memory.hpp"
#include "formulas/common.hpp"

namespace gplvm {

/// All that the bound needs to know of a set of rows. Every entry is a sum over rows, and they lie
/// in one vector, so sets are merged or averaged by treating that vector as a whole.
class RowStatistics : public Buffer<double> {
 public:
  RowStatistics(Memory& memory, Index inducing_count, Index columns)
      : Buffer(memory, 1, inducing_count * (inducing_count + columns) + columns + 2),
        a(data, inducing_count, inducing_count),
        b(a.row(inducing_count), inducing_count, columns),
        squares(b.row(inducing_count)),
        latent_divergence(squares + columns),
        row_count(latent_divergence + 1) {}

  View a;
  View b;
  double* squares;  ///< y_d^T y_d
  double* latent_divergence;
  double* row_count;
};

}  // namespace gplvm
