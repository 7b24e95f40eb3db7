// cuSOLVER, served by LAPACK. The _work forms are used because the others refuse NaN.
#include <cusolverDn.h>
#include <lapacke.h>

#include <vector>

#include "library.hpp"
#include "memory.hpp"

using namespace gplvm::harness;

struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};

namespace {

using Solver =
    Library<cusolverDnContext, CUSOLVER_STATUS_NOT_INITIALIZED, CUSOLVER_STATUS_ALLOC_FAILED,
            CUSOLVER_STATUS_INVALID_VALUE, CUSOLVER_STATUS_EXECUTION_FAILED>;

char to_lapack(cublasFillMode_t uplo) { return uplo == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U'; }

// Hardware's sizes are not documented. These grow with n, so a size asked for once does not serve
// a larger matrix. The second is also what LAPACK needs.
int potrf_buffer_size(int n) { return 1 + 4 * n; }
int syevd_buffer_size(int n) { return 1 + 6 * n + 2 * n * n; }

cusolverStatus_t check_matrix(cusolverDnHandle_t handle, const char* call, int n, int lda) {
  return Solver::check(handle, call, {GPLVM_RULE(n >= 0), GPLVM_RULE(spans(lda, n))});
}

void destroy_workspace(double* work, int lwork) {
  open_array(work, lwork, "cuSOLVER's workspace");
  fill_with_nan(work, lwork * sizeof(double));
}

void factorise(cublasFillMode_t uplo, int n, double* a, int lda, int* info) {
  open_matrix(a, n, n, lda, "potrf's A");
  open_array(info, 1, "potrf's info");
  *info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, to_lapack(uplo), n, a, lda);
}

void destroy_other_triangle(cublasFillMode_t uplo, int n, double* a, std::int64_t lda) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) a[uplo == CUBLAS_FILL_MODE_LOWER ? i * lda + j : j * lda + i] = NAN;
  }
}

}  // namespace

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) { return Solver::create(handle); }
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) { return Solver::destroy(handle); }
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return Solver::set_stream(handle, stream);
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t, int n,
                                             double*, int lda, int* lwork) {
  *lwork = potrf_buffer_size(n);
  return check_matrix(handle, "potrf_bufferSize", n, lda);
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                  double* a, int lda, double* work, int lwork, int* info) {
  if (const auto status = check_matrix(handle, "potrf", n, lda)) return status;
  return Solver::run(handle, "potrf", {GPLVM_RULE(lwork >= potrf_buffer_size(n))}, [=] {
    destroy_workspace(work, lwork);
    factorise(uplo, n, a, lda, info);
  });
}

cusolverStatus_t cusolverDnDpotrfBatched(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                         double* a[], int lda, int* info, int batch) {
  if (const auto status = check_matrix(handle, "potrfBatched", n, lda)) return status;
  return Solver::run(handle, "potrfBatched", {GPLVM_RULE(batch >= 1)}, [=] {
    open_array(a, batch, "potrf's array of A");
    for (int i = 0; i < batch; ++i) {
      factorise(uplo, n, a[i], lda, info + i);
      destroy_other_triangle(uplo, n, a[i], lda);  // The manual says that it serves as workspace.
    }
  });
}

cusolverStatus_t cusolverDnDsyevd_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t,
                                             cublasFillMode_t, int n, const double*, int lda,
                                             const double*, int* lwork) {
  *lwork = syevd_buffer_size(n);
  return check_matrix(handle, "syevd_bufferSize", n, lda);
}

cusolverStatus_t cusolverDnDsyevd(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                  cublasFillMode_t uplo, int n, double* a, int lda, double* w,
                                  double* work, int lwork, int* info) {
  if (const auto status = check_matrix(handle, "syevd", n, lda)) return status;
  if (forbid_capture("syevd") != cudaSuccess) return CUSOLVER_STATUS_EXECUTION_FAILED;
  return Solver::run(handle, "syevd", {GPLVM_RULE(lwork >= syevd_buffer_size(n))}, [=] {
    open_matrix(a, n, n, lda, "syevd's A");
    open_array(w, n, "syevd's W");
    open_array(info, 1, "syevd's info");
    std::vector<double> reals(syevd_buffer_size(n));
    std::vector<lapack_int> integers(3 + 5 * n);
    *info = LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, jobz == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N',
                                to_lapack(uplo), n, a, lda, w, reals.data(), reals.size(),
                                integers.data(), integers.size());
    destroy_workspace(work, lwork);
  });
}
