// The harness's runtime, cuBLAS and cuSOLVER compute the right thing and catch misuse.
#include <cusolverDn.h>

#include "cuda/device.cuh"
#include "test_support.hpp"

namespace gplvm::harness {
namespace {

__global__ void scale(double* values, double factor) { values[threadIdx.x] *= factor; }

class Runtime : public testing::Test {
 protected:
  Runtime() {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cublasCreate(&blas);
    cublasSetStream(blas, stream);
    cusolverDnCreate(&solver);
    cusolverDnSetStream(solver, stream);
  }
  ~Runtime() override {
    cusolverDnDestroy(solver);
    cublasDestroy(blas);
    cudaStreamDestroy(stream);
    cudaGetLastError();
  }

  /// out = alpha a a, for 2 x 2 matrices.
  cublasStatus_t square(const double* a, std::int64_t lda = 2, double alpha = 1) {
    const double beta = 0;
    return cublasDgemm_64(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &alpha, a, lda, a, 2, &beta,
                          out.data(), 2);
  }

  cusolverStatus_t eigenvalues(int lwork = 100) {
    return cusolverDnDsyevd(solver, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, 2,
                            matrix.data(), 2, out.data(), work.data(), lwork, info.data());
  }

  void expect_spoils_capture(const std::function<int()>& call) {
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
    EXPECT_NE(call(), 0);
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  }

  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  DeviceArray<double> matrix{Doubles{4, 2, 2, 10}};  // Its Cholesky factor is (2, 0; 1, 3).
  DeviceArray<double> out{4}, work{100};
  DeviceArray<int> info{1};
  Doubles host = Doubles(5);
};
using RuntimeDeathTest = Runtime;

TEST_F(RuntimeDeathTest, HostReadOfDeviceMemory) {
  cuda::launch_kernel(scale, 1, 4, stream, matrix.data(), 2.0);
  EXPECT_DEATH(host[0] = matrix.data()[1], "host code touched byte 8");
}

TEST_F(RuntimeDeathTest, BadCopy) {
  EXPECT_DEATH(cudaMemcpyAsync(host.data(), out.data(), 8, cudaMemcpyHostToDevice),
               "destination of a copy is not device memory");
  EXPECT_DEATH(cudaMemcpyAsync(work.data(), out.data(), 8, cudaMemcpyDeviceToHost),
               "destination of a copy is not host memory");
  EXPECT_DEATH(cudaMemcpyAsync(host.data(), out.data(), 33, cudaMemcpyDeviceToHost),
               "source of a copy is out of bounds");
}

TEST_F(RuntimeDeathTest, BadLibraryArgument) {
  EXPECT_EQ(square(matrix.data(), 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(square(out.data()), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasSetWorkspace(blas, work.data() + 1, 8), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(eigenvalues(3), CUSOLVER_STATUS_INVALID_VALUE);
  EXPECT_DEATH(square(host.data()), "gemm's A is not device memory");
  EXPECT_DEATH(square(matrix.data(), 3), "gemm's A is out of bounds");
}

TEST_F(Runtime, CholeskyReportsTheFailingMinor) {
  const DeviceArray<double> indefinite(Doubles{1, 2, 2, 1});
  ASSERT_EQ(cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, 2, indefinite.data(), 2, work.data(),
                             100, info.data()),
            CUSOLVER_STATUS_SUCCESS);
  EXPECT_EQ(info.to_host()[0], 2);
}

TEST_F(Runtime, BatchedCholeskyAndSolve) {
  const DeviceArray<double> right(Doubles{2, 7});
  const DeviceArray<double*> pointers(std::vector{matrix.data(), right.data()});
  const double one = 1;
  cusolverDnDpotrfBatched(solver, CUBLAS_FILL_MODE_LOWER, 2, pointers.data(), 2, info.data(), 1);
  cublasDtrsmBatched(blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                     CUBLAS_DIAG_NON_UNIT, 2, 1, &one, pointers.data(), 2, pointers.data() + 1, 2,
                     1);
  EXPECT_EQ(info.to_host()[0], 0);
  EXPECT_TRUE(std::isnan(matrix.to_host()[2])) << "the other triangle is workspace";
  EXPECT_EQ(right.to_host()[0], 1);
  EXPECT_DOUBLE_EQ(right.to_host()[1], 2);
}

TEST_F(Runtime, EigenvaluesAscend) {
  ASSERT_EQ(eigenvalues(), CUSOLVER_STATUS_SUCCESS);
  EXPECT_NEAR(out.to_host()[0], 7 - std::sqrt(13.0), 1e-14);
}

TEST_F(Runtime, GraphReplaysTheRecordedArguments) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
  cuda::launch_kernel(scale, 1, 4, stream, matrix.data(), 2.0);
  square(matrix.data(), 2, 1.0 / 16);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(matrix.to_host()[0], 4) << "capture must not run anything";

  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, stream);
  cudaGraphLaunch(executable, stream);
  cudaGraphExecDestroy(executable);
  EXPECT_EQ(out.to_host(), (Doubles{20, 28, 28, 104}));
}

TEST_F(Runtime, CaptureForbidsSynchronisingAndAllocating) {
  void* memory = nullptr;
  expect_spoils_capture([&] { return cudaStreamSynchronize(stream); });
  expect_spoils_capture([&] { return cudaMalloc(&memory, 8); });
  expect_spoils_capture([&] { return eigenvalues(); });
}

}  // namespace
}  // namespace gplvm::harness
