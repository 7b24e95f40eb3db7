// What libgplvm_cuda.so exports. It is opened on first use, so that the main library loads on a
// machine with no NVIDIA software.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "gplvm/context.hpp"

namespace gplvm {

struct CudaModule {
  const char* version;  ///< Must be the main library's: the two share C++ types.
  CudaInventory (*find_devices)();
  std::unique_ptr<Backend> (*make_backend)(int device, const ContextOptions& options);
};

inline constexpr const char* kCudaModuleFile = "libgplvm_cuda.so";
inline constexpr const char* kCudaModuleSymbol = "gplvm_cuda_module";

}  // namespace gplvm
