// cuBLAS, served by CBLAS.
#include <cblas.h>
#include <cublas_v2.h>

#include "library.hpp"
#include "memory.hpp"

using namespace gplvm::harness;
using std::int64_t;

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

using Blas = Library<cublasContext, CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED,
                     CUBLAS_STATUS_INVALID_VALUE, CUBLAS_STATUS_EXECUTION_FAILED>;

/// Read at the call, so that a graph replays the value and not the address.
double host_scalar(const double* scalar) {
  if (scalar == nullptr || is_device_memory(scalar)) fail("a cuBLAS scalar is not host memory");
  return *scalar;
}

CBLAS_TRANSPOSE to_cblas(cublasOperation_t op) {
  return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

struct Shape {
  int64_t rows, cols;
};

/// How X is stored when op(X) is rows x cols.
Shape stored(cublasOperation_t op, int64_t rows, int64_t cols) {
  return op == CUBLAS_OP_N ? Shape{rows, cols} : Shape{cols, rows};
}

/// Everything about a triangular solve except where its matrices are.
struct Trsm {
  cublasSideMode_t side;
  cublasFillMode_t uplo;
  cublasOperation_t trans;
  cublasDiagType_t diag;
  int64_t m, n;
  double alpha;
  int64_t lda, ldb;

  int64_t order() const { return side == CUBLAS_SIDE_LEFT ? m : n; }

  cublasStatus_t queue(cublasHandle_t handle, int batch, std::function<void()> work) const {
    return Blas::run(handle, "trsm",
                     {GPLVM_RULE(m >= 0 && n >= 0 && batch >= 0), GPLVM_RULE(spans(lda, order())),
                      GPLVM_RULE(spans(ldb, m))},
                     std::move(work));
  }

  void solve(const double* a, double* b) const {
    if (m == 0 || n == 0) return;
    open_matrix(a, order(), order(), lda, "trsm's A");
    open_matrix(b, m, n, ldb, "trsm's B");
    cblas_dtrsm(CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight,
                uplo == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper, to_cblas(trans),
                diag == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, alpha, a, lda, b, ldb);
  }
};

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return Blas::create(handle); }
cublasStatus_t cublasDestroy(cublasHandle_t handle) { return Blas::destroy(handle); }
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return Blas::set_stream(handle, stream);
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  if (bytes > 0) run_on_device([&] { open_bytes(workspace, bytes, "cuBLAS's workspace"); });
  const auto address = reinterpret_cast<std::uintptr_t>(workspace);
  return Blas::check(handle, "cublasSetWorkspace", {GPLVM_RULE(address % 256 == 0)});
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS:
      return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "no handle";
    case CUBLAS_STATUS_ALLOC_FAILED:
      return "an allocation failed";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "invalid argument";
    case CUBLAS_STATUS_EXECUTION_FAILED:
      return "the launch failed";
  }
  return "unknown status";
}

cublasStatus_t cublasDgemm_64(cublasHandle_t handle, cublasOperation_t transa,
                              cublasOperation_t transb, int64_t m, int64_t n, int64_t k,
                              const double* alpha, const double* a, int64_t lda, const double* b,
                              int64_t ldb, const double* beta, double* c, int64_t ldc) {
  return cublasDgemmStridedBatched_64(handle, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0,
                                      beta, c, ldc, 0, 1);
}

cublasStatus_t cublasDgemmStridedBatched_64(cublasHandle_t handle, cublasOperation_t transa,
                                            cublasOperation_t transb, int64_t m, int64_t n,
                                            int64_t k, const double* alpha, const double* a,
                                            int64_t lda, long long stride_a, const double* b,
                                            int64_t ldb, long long stride_b, const double* beta,
                                            double* c, int64_t ldc, long long stride_c,
                                            int64_t batch) {
  const Shape a_shape = stored(transa, m, k), b_shape = stored(transb, k, n);
  const bool empty = m == 0 || n == 0 || batch == 0;
  const auto multiply = [=, alpha = host_scalar(alpha), beta = host_scalar(beta)] {
    for (int64_t i = 0; i < batch && !empty; ++i) {
      open_matrix(a + i * stride_a, a_shape.rows, a_shape.cols, lda, "gemm's A");
      open_matrix(b + i * stride_b, b_shape.rows, b_shape.cols, ldb, "gemm's B");
      open_matrix(c + i * stride_c, m, n, ldc, "gemm's C");
      cblas_dgemm(CblasColMajor, to_cblas(transa), to_cblas(transb), m, n, k, alpha,
                  a + i * stride_a, lda, b + i * stride_b, ldb, beta, c + i * stride_c, ldc);
    }
  };
  return Blas::run(handle, "gemm",
                   {GPLVM_RULE(m >= 0 && n >= 0 && k >= 0 && batch >= 0),
                    GPLVM_RULE(spans(lda, a_shape.rows)),
                    GPLVM_RULE(spans(ldb, b_shape.rows)),
                    GPLVM_RULE(spans(ldc, m)),
                    {empty || k == 0 || (c != a && c != b), "C apart from A and B"},
                    {empty || batch == 1 || std::abs(stride_c) >= m, "each C apart from the rest"}},
                   multiply);
}

cublasStatus_t cublasDtrsm_64(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                              cublasOperation_t trans, cublasDiagType_t diag, int64_t m, int64_t n,
                              const double* alpha, const double* a, int64_t lda, double* b,
                              int64_t ldb) {
  const Trsm trsm{side, uplo, trans, diag, m, n, host_scalar(alpha), lda, ldb};
  return trsm.queue(handle, 1, [=] { trsm.solve(a, b); });
}

cublasStatus_t cublasDtrsmBatched(cublasHandle_t handle, cublasSideMode_t side,
                                  cublasFillMode_t uplo, cublasOperation_t trans,
                                  cublasDiagType_t diag, int m, int n, const double* alpha,
                                  const double* const a[], int lda, double* const b[], int ldb,
                                  int batch) {
  const Trsm trsm{side, uplo, trans, diag, m, n, host_scalar(alpha), lda, ldb};
  return trsm.queue(handle, batch, [=] {
    open_array(a, batch, "trsm's array of A");
    open_array(b, batch, "trsm's array of B");
    for (int i = 0; i < batch; ++i) trsm.solve(a[i], b[i]);
  });
}
