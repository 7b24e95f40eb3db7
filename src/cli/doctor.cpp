#include <fmt/core.h>

#include <iterator>

#include "cli/commands.hpp"
#include "cli/device_check.hpp"

namespace gplvm::cli {
namespace {

bool check_gpu(int index, const std::vector<Probe>& expected) {
  try {
    Context gpu(Device::cuda(index));
    fmt::print("{}\n", gpu.description());
    return report_agreement(stdout, run_probes(gpu), expected);
  } catch (const Error& error) {
    fmt::print("{} FAILED: {}\n", Device::cuda(index).name(), error.what());
    return false;
  }
}

}  // namespace

int run_doctor() {
  fmt::print("gplvm {}, model format {}\n", GPLVM_CLI_VERSION, kModelFormatVersion);
  Context cpu;
  fmt::print("{}\n", cpu.description());
  const std::vector<Probe> expected = run_probes(cpu);
  const CudaInventory inventory = find_cuda_devices();
  if (inventory.devices.empty()) fmt::print("no GPU: {}\n", inventory.why_none);
  bool healthy = true;
  for (int index = 0; index < std::ssize(inventory.devices); ++index) {
    healthy = check_gpu(index, expected) && healthy;
  }
  if (!healthy) throw DeviceError("a GPU failed its check; --device cpu avoids it");
  return 0;
}

}  // namespace gplvm::cli
