#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gplvm/error.hpp"
#include "gplvm/export.hpp"
#include "gplvm/matrix.hpp"

struct CUstream_st;  // What cudaStream_t points to, so that this header needs no CUDA toolkit.

namespace gplvm {

class Backend;

struct GPLVM_API Device {
  enum class Kind { automatic, cpu, cuda };
  Kind kind = Kind::automatic;
  int index = 0;  ///< With Kind::automatic, the GPU that a fit prefers, modulo their number.

  static Device cpu() { return {Kind::cpu, 0}; }
  static Device cuda(int index = 0) { return {Kind::cuda, index}; }
  /// Reads "auto", "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view text);
  /// The inverse of parse.
  std::string name() const;
};

struct CudaInventory {
  std::vector<std::string> devices;  ///< One description per usable GPU, in index order.
  std::string why_none;              ///< The reason, when there is none.
};

/// Looks for GPUs. Never throws for lack of a driver, of CUDA libraries or of a GPU.
GPLVM_API CudaInventory find_cuda_devices();

inline constexpr int kMaxThreads = 4096;

struct ContextOptions {
  int threads = 0;  ///< CPU threads; 0 takes OpenMP's default.
  /// The caller's CUDA stream (null is the default stream). Unset, the context makes its own.
  std::optional<CUstream_st*> stream = std::nullopt;
};

/// A device with its stream, library handles and workspace. One thread uses it at a time.
class GPLVM_API Context {
 public:
  /// Throws DeviceError, with the reason, if the device cannot be used. Kind::automatic is refused:
  /// the caller has to know where its memory lives.
  explicit Context(Device device = Device::cpu(), const ContextOptions& options = {});
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  Device device() const { return device_; }
  /// For people: "cpu (AVX3, 2 threads)" or "cuda:0 (NVIDIA H100 80GB HBM3)".
  std::string description() const;
  /// Waits for all queued work. On a GPU, this and copy_to_host then throw InvalidArgument if an
  /// operation met a value out of range.
  void synchronize();
  /// Bytes of workspace held now.
  std::size_t workspace_bytes() const;
  /// An operation allocates only while the workspace grows, so never when it is repeated. This
  /// allocates ahead: on a GPU, the workspace_bytes() of a trial run spares even the first call.
  void reserve_workspace(std::size_t bytes);

  /// Uninitialised memory on the device, for callers with no allocator of their own. It must be
  /// released before the context is.
  std::shared_ptr<void> allocate(std::size_t bytes);
  /// Both copies are ordered after queued work and are complete on return.
  void copy_to_device(void* destination, const void* host, std::size_t bytes);
  void copy_to_host(void* host, const void* source, std::size_t bytes);

  Backend& backend() { return *backend_; }  ///< Internal.

 private:
  Device device_;
  std::unique_ptr<Backend> backend_;
};

/// A dense matrix in a context's memory. It must not outlive the context.
template <class T>
class DeviceMatrix {
 public:
  DeviceMatrix(Context& context, Index rows, Index cols)
      : context_(&context),
        memory_(context.allocate(static_cast<std::size_t>(rows * cols) * sizeof(T))),
        view_(static_cast<T*>(memory_.get()), rows, cols) {}
  DeviceMatrix(Context& context, Index rows, Index cols, std::span<const T> host)
      : DeviceMatrix(context, rows, cols) {
    if (host.size() != span().size()) throw InvalidArgument("host must hold rows x cols values");
    context.copy_to_device(data(), host.data(), host.size_bytes());
  }

  T* data() const { return view_.data; }
  MatrixView<T> view() const { return view_; }
  std::span<T> span() const { return {data(), static_cast<std::size_t>(view_.size())}; }
  std::vector<T> to_host() const {
    std::vector<T> host(span().size());
    context_->copy_to_host(host.data(), data(), span().size_bytes());
    return host;
  }

 private:
  Context* context_;
  std::shared_ptr<void> memory_;
  MatrixView<T> view_;
};

}  // namespace gplvm
