// Stands in for cuda/thrust_setup.cu, since Thrust's device code needs nvcc.
#include "cuda/thrust_setup.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "memory.hpp"
#include "stream.hpp"

namespace gplvm::cuda {

void shuffle_indices(std::int64_t* device_order, std::int64_t count, std::uint64_t seed,
                     cudaStream_t stream) {
  if (harness::forbid_capture("Thrust") != cudaSuccess) harness::fail("Thrust would throw");
  harness::enqueue(stream, [=] {
    harness::open_array(device_order, count, "the output of shuffle_indices");
    std::iota(device_order, device_order + count, std::int64_t{0});
    std::shuffle(device_order, device_order + count, std::mt19937_64(seed));
  });
}

}  // namespace gplvm::cuda
