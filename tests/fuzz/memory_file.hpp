#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace gplvm::fuzz {

inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  std::abort();
}

/// The path of a file in memory that holds `bytes` until the next call.
inline std::string memory_file(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 &&
              pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "the input is written");
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace gplvm::fuzz
