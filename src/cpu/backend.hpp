#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace gplvm {

/// `threads` of 0 takes OpenMP's default.
std::unique_ptr<Backend> make_cpu_backend(int threads);

/// False for an address that the process may not read, such as a GPU's.
bool host_can_read(const void* pointer);

}  // namespace gplvm
