#include "c_api/boundary.hpp"

using namespace gplvm;
using namespace gplvm::c_api;

gplvm_status gplvm_context_create(const char* device, int threads, gplvm_context** context) {
  return create("context", context, [&] {
    return gplvm_context(Device::parse(&required("device", device)), {.threads = threads});
  });
}

gplvm_status gplvm_context_create_on_stream(int gpu, CUstream_st* stream, gplvm_context** context) {
  return create("context", context,
                [&] { return gplvm_context(Device::cuda(gpu), {.stream = stream}); });
}

void gplvm_context_destroy(gplvm_context* context) { delete context; }

gplvm_status gplvm_context_synchronize(gplvm_context* context) {
  return guarded([&] { required("context", context).synchronize(); });
}

gplvm_status gplvm_context_workspace_bytes(const gplvm_context* context, size_t* bytes) {
  return guarded(
      [&] { required("bytes", bytes) = required("context", context).workspace_bytes(); });
}

gplvm_status gplvm_context_reserve_workspace(gplvm_context* context, size_t bytes) {
  return guarded([&] { required("context", context).reserve_workspace(bytes); });
}
