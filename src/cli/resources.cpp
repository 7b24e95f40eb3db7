#include "cli/resources.hpp"

#include <cmath>

namespace gplvm::cli {
namespace {

// Estimates, in multiply-adds: a few seconds of a CPU is what starting a GPU has to repay.
constexpr double kLeastWorkForGpu = 1e11;
constexpr double kWorkPerRowAndPair = 40;
constexpr double kPassesPerTransform = 100;

}  // namespace

Context open_context(const UseArguments& arguments, const Model& model, const Work& work) {
  Device device = arguments.device;
  if (device.kind == Device::Kind::automatic) {
    const double per_pair =
        kWorkPerRowAndPair * static_cast<double>(work.rows) + static_cast<double>(work.entries);
    const double passes = work.transforms ? kPassesPerTransform : 1;
    const bool large = passes * per_pair * std::pow(model.inducing.rows, 2) / 2 >= kLeastWorkForGpu;
    device = large && !find_cuda_devices().devices.empty() ? Device::cuda() : Device::cpu();
  }
  return Context(device, {.threads = arguments.threads});
}

}  // namespace gplvm::cli
