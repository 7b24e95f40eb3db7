// The CUDA back end: memory, the stream and graphs, and the module's entry point.
#include <algorithm>
#include <optional>
#include <utility>

#include "backend/cuda_module.hpp"
#include "cuda/linear_algebra.hpp"
#include "cuda/queue.hpp"
#include "cuda/thrust_setup.hpp"

namespace gplvm::cuda {
namespace {

/// Makes a device current for one call, and gives the caller's back.
class OnDevice {
 public:
  explicit OnDevice(int device) : device_(device) {
    check(cudaGetDevice(&callers_), "finding the current device");
    if (callers_ != device) check(cudaSetDevice(device), "selecting the device");
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (callers_ != device_) cudaSetDevice(callers_);
  }

 private:
  int device_;
  int callers_ = 0;
};

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "reading the device's properties");
  return properties;
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Null if the step cannot be captured: NVIDIA does not promise that cuSOLVER's calls can be.
Owned<cudaGraphExec_t> record(cudaStream_t stream, const std::function<void()>& step) {
  if (cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  bool whole = true;
  try {
    step();
  } catch (const std::exception&) {
    whole = false;  // A fault that is not the capture's will recur in the plain launches.
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  whole = cudaStreamEndCapture(stream, &graph) == cudaSuccess && whole &&
          cudaGraphInstantiate(&instance, graph, 0) == cudaSuccess;
  if (graph) cudaGraphDestroy(graph);
  cudaGetLastError();
  return whole ? Owned<cudaGraphExec_t>(instance, cudaGraphExecDestroy) : nullptr;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, const ContextOptions& options)
      : device_(device),
        properties_(properties_of(device)),
        queue_{*this, options.stream.value_or(nullptr), properties_.multiProcessorCount} {
    if (properties_.major * 10 + properties_.minor < 75) {
      throw DeviceError(description() + " is too old: compute capability 7.5 or newer is needed");
    }
    const OnDevice guard(device_);
    if (!options.stream) {
      check(cudaStreamCreateWithFlags(&queue_.stream, cudaStreamNonBlocking), "creating a stream");
      own_stream_.reset(queue_.stream, cudaStreamDestroy);
    }
    linear_algebra_.emplace(queue_);
  }

  std::string description() const override { return properties_.name; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const OnDevice guard(device_);
    void* memory = nullptr;
    // An empty array still gets an address, because a null view means "left out".
    check(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)),
          ("allocating " + std::to_string(bytes) + " bytes").c_str());
    return {memory, cudaFree};
  }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    const OnDevice guard(device_);
    void* memory = nullptr;
    // Under unified addressing, kernels reach it by the host's own pointer.
    check(cudaHostAlloc(&memory, std::max<std::size_t>(bytes, 1), cudaHostAllocMapped),
          ("pinning " + std::to_string(bytes) + " bytes of host memory").c_str());
    return {memory, [stream = queue_.stream](void* pinned) {
              cudaStreamSynchronize(stream);
              cudaFreeHost(pinned);
            }};
  }
  std::size_t free_bytes() const override {
    const OnDevice guard(device_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return free;
  }
  void upload(void* destination, const void* host, std::size_t bytes) override {
    transfer(destination, host, bytes);
  }
  void download(void* host, const void* source, std::size_t bytes) override {
    transfer(host, source, bytes);
  }
  bool is_host() const override { return false; }
  bool can_reach(const void* pointer) const override {
    const OnDevice guard(device_);
    cudaPointerAttributes place{};
    check(cudaPointerGetAttributes(&place, pointer), "locating an argument");
    return place.type == cudaMemoryTypeDevice
               ? place.device == device_
               : place.devicePointer == pointer && place.type != cudaMemoryTypeUnregistered;
  }
  void synchronize() override {
    const OnDevice guard(device_);
    check(cudaStreamSynchronize(queue_.stream), "running queued work");
  }
  std::function<void()> milestone() override {
    const OnDevice guard(device_);
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    const Owned<cudaEvent_t> owned(event, cudaEventDestroy);
    check(cudaEventRecord(event, queue_.stream), "recording an event");
    return [owned] { check(cudaEventSynchronize(owned.get()), "running queued work"); };
  }

  Index chunk_rows(Index width) const override {
    constexpr Index kValuesPerArray = Index{1} << 25;
    constexpr Index kMostWaves = 6;
    // The rows that the backward pair kernel has in flight. Whole waves keep every processor busy.
    const Index wave = queue_.multiprocessors * 256;
    const Index most = std::max(kRowPadding, kValuesPerArray / width / kRowPadding * kRowPadding);
    return most < wave ? most : wave * std::min<Index>(most / wave, kMostWaves);
  }

  void run(Index rows, Index cols, AnyFormula formula) override {
    const OnDevice guard(device_);
    std::visit([&](const auto* entry) { apply_formula(queue_, rows, cols, *entry); }, formula);
  }
  void run(const FeatureKernel& kernel) override { run_any(kernel); }
  void run(const PairKernel& kernel) override { run_any(kernel); }
  void run(const SparseKernel& kernel) override { run_any(kernel); }

  void multiply(const Product& product) override {
    const OnDevice guard(device_);
    linear_algebra_->multiply(product);
  }
  void cholesky(View matrix) override {
    const OnDevice guard(device_);
    linear_algebra_->cholesky(matrix);
  }
  void invert_lower(ConstView factor, View inverse) override {
    const OnDevice guard(device_);
    linear_algebra_->invert_lower(factor, inverse);
  }
  void invert_each(View matrices, double* log_determinants) override {
    const OnDevice guard(device_);
    linear_algebra_->invert_each(matrices, log_determinants);
  }
  void eigen(View matrix, double* eigenvalues) override {
    const OnDevice guard(device_);
    linear_algebra_->eigen(matrix, eigenvalues);
  }
  void shuffle(Index* order, Index count, std::uint64_t seed) override {
    const OnDevice guard(device_);
    shuffle_indices(order, count, seed, queue_.stream);
  }

  std::function<void()> repeatable(std::function<void()> step) override {
    return [this, step = std::move(step), calls = 0, graph = Owned<cudaGraphExec_t>()]() mutable {
      const OnDevice guard(device_);
      // The first call sizes the workspace, which cannot grow during a capture.
      if (calls < 2 && ++calls == 2) graph = record(queue_.stream, step);
      if (graph) {
        check(cudaGraphLaunch(graph.get(), queue_.stream), "replaying a step");
      } else {
        step();
      }
    };
  }

 private:
  /// The direction is left to the runtime, because the device's side may be pinned host memory.
  void transfer(void* to, const void* from, std::size_t bytes) {
    const OnDevice guard(device_);
    if (bytes > 0)
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue_.stream), "copying");
    synchronize();
  }

  template <class Kernel>
  void run_any(const Kernel& kernel) {
    const OnDevice guard(device_);
    std::visit([this](const auto& call) { run_kernel(queue_, call); }, kernel);
  }

  int device_;
  cudaDeviceProp properties_;
  Queue queue_;
  Owned<cudaStream_t> own_stream_;
  std::optional<LinearAlgebra> linear_algebra_;
};

CudaInventory find_devices() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for a GPU");
  CudaInventory inventory{{}, count == 0 ? "the driver reports no GPU" : ""};
  for (int device = 0; device < count; ++device) {
    const cudaDeviceProp properties = properties_of(device);
    inventory.devices.push_back(std::string(properties.name) + ", compute capability " +
                                std::to_string(properties.major) + "." +
                                std::to_string(properties.minor) + ", " +
                                std::to_string(properties.totalGlobalMem >> 20) + " MiB");
  }
  return inventory;
}

std::unique_ptr<Backend> make_backend(int device, const ContextOptions& options) {
  return std::make_unique<CudaBackend>(device, options);
}

}  // namespace
}  // namespace gplvm::cuda

extern "C" GPLVM_API const gplvm::CudaModule gplvm_cuda_module = {
    GPLVM_VERSION, gplvm::cuda::find_devices, gplvm::cuda::make_backend};
