// Warp-level building blocks. The fused kernels' warps work alone, with no block barrier.
#pragma once

#include <algorithm>

#include "cuda/device.cuh"
#include "cuda/queue.hpp"

namespace gplvm::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr int kWarpsPerBlock = 4;
inline constexpr int kBlockThreads = kWarpSize * kWarpsPerBlock;

template <class... Parameters, class... Arguments>
void launch(const Queue& queue, void (*kernel)(Parameters...), Index blocks_x, Index blocks_y,
            unsigned threads, const Arguments&... arguments) {
  launch_kernel(kernel, dim3(static_cast<unsigned>(blocks_x), static_cast<unsigned>(blocks_y)),
                threads, queue.stream, arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

/// How many blocks to launch for `items` warp-sized jobs when each warp has `private_bytes` of
/// partial sums: no more than run at once, so that those sums stay few.
inline Index resident_blocks(const Queue& queue, int per_multiprocessor, Index items,
                             Index private_bytes) {
  constexpr Index kPartialsBudget = Index{256} << 20;
  return std::max<Index>(
      1, std::min({divide_up(items, kWarpsPerBlock), per_multiprocessor * queue.multiprocessors,
                   kPartialsBudget / (private_bytes * kWarpsPerBlock)}));
}

__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ __forceinline__ int warp_in_grid() {
  return static_cast<int>(blockIdx.x * kWarpsPerBlock + threadIdx.x / kWarpSize);
}
__device__ __forceinline__ int warps_in_grid() {
  return static_cast<int>(gridDim.x * kWarpsPerBlock);
}

template <class Storage>
struct PerWarp {
  Storage warps[kWarpsPerBlock];
};

template <class Storage>
__device__ __forceinline__ Storage& warp_storage() {
  return shared_storage<PerWarp<Storage>>().warps[threadIdx.x / kWarpSize];
}

/// Consecutive values that move in accesses of up to 16 bytes.
template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Pack {
  T values[Count];

  __device__ __forceinline__ T operator[](int i) const { return values[i]; }
};

template <int Count, class T>
__device__ __forceinline__ Pack<T, Count> load_pack(const T* first) {
  return *reinterpret_cast<const Pack<T, Count>*>(first);
}

/// Sums each of Count values over each aligned group of Lanes lanes. A lane gets the total of value
/// number lane % Count. Every round halves the values that a lane carries, so this takes about one
/// shuffle per value.
template <int Lanes, class T, int Count>
__device__ __forceinline__ T sum_and_scatter(const T (&values)[Count], int bit = 1) {
  if constexpr (Count == 1) {
    T total = values[0];
#pragma unroll
    for (int mask = bit; mask < Lanes; mask *= 2) total += shuffle_xor(total, mask);
    return total;
  } else {
    const bool odd = (lane_index() & bit) != 0;
    T kept[Count / 2];
#pragma unroll
    for (int i = 0; i < Count / 2; ++i) {
      kept[i] = (odd ? values[2 * i + 1] : values[2 * i]) +
                shuffle_xor(odd ? values[2 * i] : values[2 * i + 1], bit);
    }
    return sum_and_scatter<Lanes>(kept, 2 * bit);
  }
}

}  // namespace gplvm::cuda
