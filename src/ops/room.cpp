#include "ops/room.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "gplvm/error.hpp"

namespace gplvm {
namespace {

double host_bytes() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double limit = 0;  // A container's. The file holds "max" where there is none.
  std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  return limit > 0 ? std::min(physical, limit) : physical;
}

void require(double values, double bytes, std::string_view where, std::string_view what,
             std::string_view instead) {
  const double needed = values * sizeof(double);
  if (needed <= bytes) return;
  throw InvalidArgument(fmt::format("{} needs {:.1f} GB of memory, and the {} has {:.1f} GB; {}",
                                    what, needed / 1e9, where, bytes / 1e9, instead));
}

}  // namespace

void require_host_room(double values, std::string_view what, std::string_view instead) {
  require(values, host_bytes(), "machine", what, instead);
}

void require_room(const Memory& memory, double values, std::string_view what,
                  std::string_view instead) {
  if (memory.is_host()) return require_host_room(values, what, instead);
  require(values, static_cast<double>(memory.free_bytes()), "device", what, instead);
}

}  // namespace gplvm
