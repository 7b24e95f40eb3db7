// Psi2 on the program's own memory and stream, recorded into a graph with a kernel of its own.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <gplvm/ops.hpp>

__global__ void fill(double* values, int count, double value) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = value;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

int main() {
  const gplvm::CudaInventory gpus = gplvm::find_cuda_devices();
  if (gpus.devices.empty()) return std::printf("Skipped: %s\n", gpus.why_none.c_str()) < 0;

  constexpr int n = 1000, m = 16, q = 4;
  double *ones, *psi2;  // Every input of this example is all ones.
  cudaStream_t stream;
  check(cudaMalloc(&ones, n * q * sizeof(double)));
  check(cudaMalloc(&psi2, m * m * sizeof(double)));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  gplvm::Context gpu(gplvm::Device::cuda(), {.stream = stream});
  const gplvm::Latents<const double> latents{.mean = {ones, n, q}, .variance = {ones, n, q}};
  const gplvm::Rbf<const double> kernel{
      .inducing = {ones, m, q}, .lengthscale = {ones, q}, .signal_variance = ones};
  const auto step = [&] {
    fill<<<1, 256, 0, stream>>>(ones, n * q, 1);
    gplvm::rbf_psi(gpu, latents, kernel, {.psi2 = {psi2, m, m}});
  };
  step();  // The first call sizes the workspace. After it, none allocates or waits.

  cudaGraph_t graph;
  cudaGraphExec_t replay;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph));
  check(cudaMemsetAsync(psi2, 0, m * m * sizeof(double), stream));
  check(cudaGraphLaunch(replay, stream));

  double first = 0;
  gpu.copy_to_host(&first, psi2, sizeof first);  // Waits, and throws if an input was out of range.
  std::printf("psi2[0, 0] = %.6f\n", first);
  return std::abs(first - n * std::pow(3.0, -q / 2.0)) < 1e-9 ? 0 : 1;
}
