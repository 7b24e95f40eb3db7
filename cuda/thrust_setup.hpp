// Set-up work on Thrust. It waits, so none of it belongs inside a step.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace gplvm::cuda {

/// Writes the Permutation of formulas/permutation.hpp.
void shuffle_indices(std::int64_t* device_order, std::int64_t count, std::uint64_t seed,
                     cudaStream_t stream);

}  // namespace gplvm::cuda
