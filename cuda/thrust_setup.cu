#include "cuda/thrust_setup.hpp"

#include <thrust/execution_policy.h>
#include <thrust/system_error.h>
#include <thrust/tabulate.h>

#include <string>

#include "formulas/permutation.hpp"
#include "gplvm/error.hpp"

namespace gplvm::cuda {

void shuffle_indices(std::int64_t* device_order, std::int64_t count, std::uint64_t seed,
                     cudaStream_t stream) {
  try {
    thrust::tabulate(thrust::cuda::par.on(stream), device_order, device_order + count,
                     EpochOrder(count, seed));
  } catch (const thrust::system_error& error) {
    throw DeviceError(std::string("CUDA failed while shuffling rows: ") + error.what());
  }
}

}  // namespace gplvm::cuda
