#pragma once

#include <lapack.h>
#include <omp.h>

#include "formulas/common.hpp"

namespace gplvm::cpu {

/// A square row-major matrix as LAPACK sees it: transposed, so that our lower triangle is its "U".
/// While it lives, a LAPACK built on OpenMP keeps to the context's threads, and to one where more
/// would not pay.
class LapackMatrix {
 public:
  LapackMatrix(View matrix, Index threads)
      : size(static_cast<lapack_int>(matrix.rows)), stride(static_cast<lapack_int>(matrix.stride)) {
    constexpr Index kSizeWorthThreads = 256;
    omp_set_num_threads(matrix.rows < kSizeWorthThreads ? 1 : static_cast<int>(threads));
  }
  LapackMatrix(const LapackMatrix&) = delete;
  LapackMatrix& operator=(const LapackMatrix&) = delete;
  ~LapackMatrix() { omp_set_num_threads(callers_threads_); }

  const lapack_int size;
  const lapack_int stride;
  lapack_int info = 0;

 private:
  int callers_threads_ = omp_get_max_threads();
};

}  // namespace gplvm::cpu
