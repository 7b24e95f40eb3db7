#include "gplvm/context.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <charconv>

#include "backend/cuda_module.hpp"
#include "cpu/backend.hpp"

namespace gplvm {
namespace {

const CudaModule& open_cuda_module() {
  // Never closed: back ends and their memory run the module's code until the process ends.
  void* library = dlopen(kCudaModuleFile, RTLD_NOW | RTLD_LOCAL);
  const auto* module =
      library ? static_cast<const CudaModule*>(dlsym(library, kCudaModuleSymbol)) : nullptr;
  if (!module) {
    throw DeviceError(fmt::format(
        "the CUDA back end did not load; it needs a build with nvcc, and cuBLAS and cuSOLVER ({})",
        dlerror()));
  }
  if (std::string_view(module->version) != GPLVM_VERSION) {
    throw DeviceError(fmt::format("{} is version {}, but the library is version {}",
                                  kCudaModuleFile, module->version, GPLVM_VERSION));
  }
  return *module;
}

const CudaModule& cuda_module() {
  static const CudaModule& module = open_cuda_module();
  return module;
}

std::unique_ptr<Backend> make_backend(Device device, const ContextOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw InvalidArgument(
        fmt::format("threads must be from 0 to {}, not {}", kMaxThreads, options.threads));
  }
  if (device.kind == Device::Kind::automatic) {
    throw InvalidArgument("a context needs a definite device: cpu or cuda[:N], not auto");
  }
  if (device.kind == Device::Kind::cpu) return make_cpu_backend(options.threads);

  const CudaInventory inventory = find_cuda_devices();
  if (device.index < 0 || device.index >= std::ssize(inventory.devices)) {
    throw DeviceError(fmt::format("cannot use {}: {}", device.name(),
                                  inventory.devices.empty()
                                      ? inventory.why_none
                                      : fmt::format("found {} GPUs", inventory.devices.size())));
  }
  return cuda_module().make_backend(device.index, options);
}

}  // namespace

Device Device::parse(std::string_view text) {
  if (text == "auto") return {};
  if (text == "cpu") return cpu();
  if (text == "cuda") return cuda();
  constexpr std::string_view kPrefix = "cuda:";
  if (text.starts_with(kPrefix)) {
    int number = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + kPrefix.size(), end, number).ptr == end && number >= 0) {
      return cuda(number);
    }
  }
  throw InvalidArgument(fmt::format("device must be auto, cpu, cuda or cuda:N, not '{}'", text));
}

std::string Device::name() const {
  if (kind == Kind::cuda) return fmt::format("cuda:{}", index);
  return kind == Kind::cpu ? "cpu" : "auto";
}

CudaInventory find_cuda_devices() {
  try {
    return cuda_module().find_devices();
  } catch (const DeviceError& error) {
    return {{}, error.what()};
  }
}

Context::Context(Device device, const ContextOptions& options)
    : device_(device), backend_(make_backend(device, options)) {
  if (!backend_->is_host()) backend_->alarms.prepare(*backend_);
}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

std::string Context::description() const {
  return fmt::format("{} ({})", device_.name(), backend_->description());
}

void Context::synchronize() {
  backend_->alarms.throw_if_raised(*backend_);
  backend_->synchronize();
}

void Context::reserve_workspace(std::size_t bytes) { backend_->reserve_workspace(bytes); }

std::size_t Context::workspace_bytes() const { return backend_->workspace_bytes(); }

std::shared_ptr<void> Context::allocate(std::size_t bytes) { return backend_->allocate(bytes); }

void Context::copy_to_device(void* destination, const void* host, std::size_t bytes) {
  backend_->upload(destination, host, bytes);
}

void Context::copy_to_host(void* host, const void* source, std::size_t bytes) {
  backend_->alarms.throw_if_raised(*backend_);
  backend_->download(host, source, bytes);
}

}  // namespace gplvm
