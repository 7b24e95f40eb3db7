// Both libraries are column-major, so they see each of our matrices transposed: our lower triangle
// is their upper one, and our products have their operands swapped.
#include "cuda/linear_algebra.hpp"

#include "cuda/formulas.cuh"

namespace gplvm::cuda {
namespace {

// What NVIDIA recommends for Hopper. With it, cuBLAS allocates nothing during a step.
constexpr std::size_t kBlasWorkspaceBytes = std::size_t{32} << 20;

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw DeviceError(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
  }
}

void check_solver(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    throw DeviceError("cuSOLVER failed with status " + std::to_string(static_cast<int>(status)));
  }
}

cublasOperation_t operation(const Operand& operand) {
  return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/// Turns cuSOLVER's `info` into NaN on the device, since reading it would be a synchronisation.
struct FinishFactorization {
  View matrix;
  const int* info;
  Part part;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    if (*info != 0) {
      matrix(i, j) = NAN;
    } else if (part == Part::lower && j > i) {
      matrix(i, j) = 0;
    }
  }
};

/// Of each square in the matrix.
struct SetIdentity {
  View matrix;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    matrix(i, j) = i == j % matrix.rows ? 1 : 0;
  }
};

/// 2 x count: the batched routines take arrays of pointers.
struct PointToSquares {
  double* matrices[2];
  Index size;
  MatrixView<double*> out;

  GPLVM_FORMULA void operator()(Index i, Index g) const {
    out(i, g) = (i == 0 ? matrices[0] : matrices[1]) + g * size;
  }
};

/// count x size
struct LogDeterminants : RowSum {
  ConstView factors;
  const int* info;
  double* out;

  GPLVM_FORMULA double term(Index g, Index i) const {
    return 2 * log(factors(i, g * factors.rows + i));
  }
  GPLVM_FORMULA void store(Index g, double total) const { out[g] = info[g] == 0 ? total : NAN; }
};

}  // namespace

LinearAlgebra::LinearAlgebra(const Queue& queue)
    : queue_(queue), blas_workspace_(queue.memory.allocate(kBlasWorkspaceBytes)) {
  cublasHandle_t blas = nullptr;
  check_blas(cublasCreate(&blas));
  blas_.reset(blas, cublasDestroy);
  check_blas(cublasSetStream(blas, queue.stream));  // First, because it drops a set workspace.
  check_blas(cublasSetWorkspace(blas, blas_workspace_.get(), kBlasWorkspaceBytes));

  cusolverDnHandle_t solver = nullptr;
  check_solver(cusolverDnCreate(&solver));
  solver_.reset(solver, cusolverDnDestroy);
  check_solver(cusolverDnSetStream(solver, queue.stream));
}

void LinearAlgebra::multiply(const Product& product) {
  const double kept = product.write == Write::add ? 1 : 0;
  check_blas(cublasDgemm_64(blas_.get(), operation(product.right), operation(product.left),
                            product.out.cols, product.out.rows, product.left.cols(),
                            &product.factor, product.right.view.data, product.right.view.stride,
                            product.left.view.data, product.left.view.stride, &kept,
                            product.out.data, product.out.stride));
}

void LinearAlgebra::cholesky(View matrix) {
  const int size = static_cast<int>(matrix.rows);
  const int stride = static_cast<int>(matrix.stride);
  int work_size = 0;
  check_solver(cusolverDnDpotrf_bufferSize(solver_.get(), CUBLAS_FILL_MODE_UPPER, size, matrix.data,
                                           stride, &work_size));
  const Scratch work(queue_.memory, 1, work_size);
  const Scratch<int> info(queue_.memory, 1, 1);
  check_solver(cusolverDnDpotrf(solver_.get(), CUBLAS_FILL_MODE_UPPER, size, matrix.data, stride,
                                work.data, work_size, info.data));
  run_formula(queue_, size, size, FinishFactorization{matrix, info.data, Part::lower});
}

// Solving X L = I, rather than L X = I, keeps small the residual that whitening by X sees.
void LinearAlgebra::invert_lower(ConstView factor, View inverse) {
  const double one = 1;
  run_formula(queue_, inverse.rows, inverse.cols, SetIdentity{inverse});
  check_blas(cublasDtrsm_64(blas_.get(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                            CUBLAS_DIAG_NON_UNIT, inverse.rows, inverse.cols, &one, factor.data,
                            factor.stride, inverse.data, inverse.stride));
}

void LinearAlgebra::invert_each(View matrices, double* log_determinants) {
  const int size = static_cast<int>(matrices.rows);
  const int count = static_cast<int>(matrices.cols) / size;
  const int stride = static_cast<int>(matrices.stride);
  const double one = 1;
  const double zero = 0;
  const Scratch inverses(queue_.memory, size, matrices.cols);
  const Scratch<double*> pointers(queue_.memory, 2, count);
  const Scratch<int> info(queue_.memory, 1, count);
  run_formula(queue_, size, inverses.cols, SetIdentity{inverses});
  run_formula(queue_, 2, count, PointToSquares{{matrices.data, inverses.data}, size, pointers});
  check_solver(cusolverDnDpotrfBatched(solver_.get(), CUBLAS_FILL_MODE_LOWER, size, pointers.row(0),
                                       stride, info.data, count));
  run_formula(queue_, count, size, LogDeterminants{{}, matrices, info.data, log_determinants});
  check_blas(cublasDtrsmBatched(blas_.get(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                                CUBLAS_DIAG_NON_UNIT, size, size, &one, pointers.row(0), stride,
                                pointers.row(1), static_cast<int>(inverses.stride), count));
  check_blas(cublasDgemmStridedBatched_64(
      blas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, size, size, size, &one, inverses.data, inverses.stride,
      size, inverses.data, inverses.stride, size, &zero, matrices.data, stride, size, count));
}

void LinearAlgebra::eigen(View matrix, double* eigenvalues) {
  const int size = static_cast<int>(matrix.rows);
  const int stride = static_cast<int>(matrix.stride);
  int work_size = 0;
  check_solver(cusolverDnDsyevd_bufferSize(solver_.get(), CUSOLVER_EIG_MODE_VECTOR,
                                           CUBLAS_FILL_MODE_UPPER, size, matrix.data, stride,
                                           eigenvalues, &work_size));
  const Scratch work(queue_.memory, 1, work_size);
  const Scratch<int> info(queue_.memory, 1, 1);
  check_solver(cusolverDnDsyevd(solver_.get(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER,
                                size, matrix.data, stride, eigenvalues, work.data, work_size,
                                info.data));
  run_formula(queue_, size, size, FinishFactorization{matrix, info.data, Part::all});
  run_formula(queue_, 1, size, FinishFactorization{{eigenvalues, 1, size}, info.data, Part::all});
}

}  // namespace gplvm::cuda
