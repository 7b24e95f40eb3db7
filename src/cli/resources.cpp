#include "cli/resources.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace gplvm::cli {
namespace {

// Estimates, in multiply-adds: a few seconds of a CPU is what starting a GPU has to repay.
constexpr double kLeastWorkForGpu = 1e11;
constexpr double kWorkPerRowAndPair = 40;
constexpr double kPassesPerTransform = 100;

double memory_bytes() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  // A container's limit. The file holds "max" where there is none.
  double limit = 0;
  std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  return limit > 0 ? std::min(physical, limit) : physical;
}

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

void check_table_fits(const std::string& output, const Model& model, Index rows) {
  const double needed =
      2 * sizeof(double) * static_cast<double>(rows) * static_cast<double>(model.offset.size());
  if (needed <= memory_bytes()) return;
  throw Error(fmt::format(
      "{}: a table of {} rows x {} columns needs {:.3g} GB with its variances, and there are "
      "{:.3g} GB of memory; give fewer rows at a time, or ask gplvm predict for single entries",
      output, rows, model.offset.size(), needed / 1e9, memory_bytes() / 1e9));
}

}  // namespace gplvm::cli
