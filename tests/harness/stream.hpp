// Streams and their capture, as the rest of the harness sees them.
#pragma once

#include <cuda_runtime.h>

#include <functional>

#include "report.hpp"

namespace gplvm::harness {

/// What cudaGetLastError gives.
inline thread_local cudaError_t last_error = cudaSuccess;

template <class... Parts>
cudaError_t raise_error(cudaError_t error, const Parts&... parts) {
  return last_error = refuse(error, parts...);
}

/// Runs `work` on the device now, or records it if the stream is being captured. So `work` must
/// hold its arguments by value.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

/// For calls that synchronise or allocate: fails, and spoils the capture, if this thread has one.
cudaError_t forbid_capture(const char* call);

}  // namespace gplvm::harness
