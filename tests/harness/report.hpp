// How the harness tells of a fault.
#pragma once

#include <cstdlib>
#include <iostream>

namespace gplvm::harness {

template <class... Parts>
void warn(const Parts&... parts) {
  ((std::cerr << "CUDA harness: ") << ... << parts) << '\n';
}

/// For faults that hardware has no error code for, or after which it cannot go on.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  warn(parts...);
  std::abort();
}

/// For faults that have an error code. A code alone would not say which rule was broken.
template <class Status, class... Parts>
Status refuse(Status status, const Parts&... parts) {
  warn(parts...);
  return status;
}

}  // namespace gplvm::harness
