#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace gplvm {

/// `threads` of 0 takes OpenMP's default.
std::unique_ptr<Backend> make_cpu_backend(int threads);

}  // namespace gplvm
