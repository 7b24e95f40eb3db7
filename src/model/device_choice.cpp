#include "gplvm/device_choice.hpp"

#include <cmath>

namespace gplvm {

Device device_for(Device asked, const Model& model, const Work& work) {
  // Estimates, in multiply-adds: a few seconds of a CPU is what starting a GPU has to repay.
  constexpr double kLeastWorkForGpu = 1e11;
  constexpr double kWorkPerRowAndPair = 40;
  constexpr double kPassesPerTransform = 100;
  if (asked.kind != Device::Kind::automatic) return asked;
  const double per_pair =
      kWorkPerRowAndPair * static_cast<double>(work.rows) + static_cast<double>(work.entries);
  const double passes = work.transforms ? kPassesPerTransform : 1;
  const bool large = passes * per_pair * std::pow(model.inducing.rows, 2) / 2 >= kLeastWorkForGpu;
  return large && !find_cuda_devices().devices.empty() ? Device::cuda() : Device::cpu();
}

}  // namespace gplvm
