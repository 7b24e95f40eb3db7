#include "cuda/thrust_setup.hpp"

#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/random.h>
#include <thrust/shuffle.h>
#include <thrust/system_error.h>

#include <random>
#include <string>

#include "gplvm/error.hpp"

namespace gplvm::cuda {

void shuffle_indices(std::int64_t* device_order, std::int64_t count, std::uint64_t seed,
                     cudaStream_t stream) {
  // Thrust's engine takes 32 bits, and gives related streams for neighbouring seeds.
  thrust::default_random_engine engine(static_cast<std::uint32_t>(std::mt19937_64(seed)()));
  const thrust::counting_iterator<std::int64_t> first(0);
  try {
    thrust::shuffle_copy(thrust::cuda::par.on(stream), first, first + count, device_order, engine);
  } catch (const thrust::system_error& error) {
    throw DeviceError(std::string("CUDA failed while shuffling rows: ") + error.what());
  }
}

}  // namespace gplvm::cuda
