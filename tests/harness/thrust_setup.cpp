// Stands in for cuda/thrust_setup.cu, since Thrust's device code needs nvcc.
#include "cuda/thrust_setup.hpp"

#include "formulas/permutation.hpp"
#include "memory.hpp"
#include "stream.hpp"

namespace gplvm::cuda {

void shuffle_indices(std::int64_t* device_order, std::int64_t count, std::uint64_t seed,
                     cudaStream_t stream) {
  if (harness::forbid_capture("Thrust") != cudaSuccess) harness::fail("Thrust would throw");
  harness::enqueue(stream, [=] {
    harness::open_array(device_order, count, "the output of shuffle_indices");
    const EpochOrder permutation(count, seed);
    for (Index place = 0; place < count; ++place) device_order[place] = permutation(place);
  });
}

}  // namespace gplvm::cuda
