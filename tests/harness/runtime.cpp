// The CUDA runtime's calls for errors, the device and memory.
#include <cuda_runtime.h>

#include <utility>

#include "memory.hpp"
#include "stream.hpp"

using namespace gplvm::harness;

namespace {

void open_side(const void* pointer, std::size_t bytes, bool on_device, const char* what) {
  if (on_device) return open_bytes(pointer, bytes, what);
  if (is_device_memory(pointer)) fail(what, " is not host memory");
}

}  // namespace

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid launch configuration";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorIllegalState:
      return "not possible in the present state";
    case cudaErrorStreamCaptureUnsupported:
    case cudaErrorStreamCaptureImplicit:
      return "not permitted during capture";
    case cudaErrorStreamCaptureInvalidated:
      return "an earlier error spoiled the capture";
  }
  return "unknown error";
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  *attributes = {};
  if (is_device_memory(pointer))
    *attributes = {cudaMemoryTypeDevice, 0, const_cast<void*>(pointer)};
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : raise_error(cudaErrorInvalidDevice, "no device ", device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  // Two multiprocessors keep grids small, so that small inputs reach the multi-chunk paths.
  *properties = {"emulated GPU", kDeviceBytes, 9, 0, 2};
  return cudaSetDevice(device);
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  *pointer = nullptr;
  if (const cudaError_t error = forbid_capture("cudaMalloc")) return error;
  if (bytes == 0) return cudaSuccess;
  *pointer = allocate(bytes);
  if (*pointer != nullptr) return cudaSuccess;
  return raise_error(cudaErrorMemoryAllocation, "no room for ", bytes, " bytes");
}

cudaError_t cudaFree(void* pointer) {
  if (const cudaError_t error = forbid_capture("cudaFree")) return error;
  // Destructors drop this call's result, so an error code would go unseen.
  if (pointer != nullptr && !release(pointer)) fail("cudaFree's pointer is not from cudaMalloc");
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned) {
  const cudaError_t error = cudaMalloc(pointer, bytes);
  if (*pointer != nullptr) share_with_host(*pointer);
  return error;
}

cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = free_bytes();
  *total = kDeviceBytes;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  const bool inferred = kind == cudaMemcpyDefault;
  const bool to_device = inferred ? is_device_memory(destination) : kind != cudaMemcpyDeviceToHost;
  const bool from_device = inferred ? is_device_memory(source) : kind != cudaMemcpyHostToDevice;
  return enqueue(stream, [=] {
    if (!to_device && !from_device) fail("neither side of a copy is device memory");
    open_side(destination, bytes, to_device, "the destination of a copy");
    open_side(source, bytes, from_device, "the source of a copy");
    std::memcpy(destination, source, bytes);  // AddressSanitizer reports an overlap.
  });
}

cudaError_t cudaMemsetAsync(void* destination, int value, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  return enqueue(stream, [=] {
    open_bytes(destination, bytes, "the destination of cudaMemsetAsync");
    std::memset(destination, value, bytes);
  });
}
