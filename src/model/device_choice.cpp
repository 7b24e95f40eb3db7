#include "gplvm/device_choice.hpp"

#include <algorithm>
#include <cmath>

namespace gplvm {

Device device_for(Device asked, double multiply_adds) {
  constexpr double kLeastWorkForGpu = 1e11;  // About the half second that a GPU takes to start.
  if (asked.kind != Device::Kind::automatic) return asked;
  const bool large = multiply_adds >= kLeastWorkForGpu;
  return large && !find_cuda_devices().devices.empty() ? Device::cuda() : Device::cpu();
}

Device device_for(Device asked, const Model& model, const Work& work) {
  constexpr double kWorkPerRowAndPair = 40;
  constexpr double kPassesPerTransform = 10;
  const double per_pair =
      kWorkPerRowAndPair * static_cast<double>(work.rows) + static_cast<double>(work.entries);
  const double passes = work.transforms ? kPassesPerTransform : 1;
  return device_for(asked, passes * per_pair * std::pow(model.inducing.rows, 2) / 2);
}

Device device_for_pca(Device asked, Index rows, Index columns, bool kernel) {
  constexpr double kIterativeWork = 500;  // Per element of the matrix that is iterated on.
  const auto n = static_cast<double>(rows);
  const auto d = static_cast<double>(columns);
  return device_for(
      asked, kernel ? n * n * (d + kIterativeWork) : n * d * std::min(d / 2, kIterativeWork));
}

}  // namespace gplvm
