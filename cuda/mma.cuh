// Warp-wide products C (16 x 8) += A B at the full precision of T, on any supported GPU.
// The fragment layouts are those of cuda/device.cuh.
#pragma once

#include "cuda/warp.cuh"

namespace gplvm::cuda {

/// A product needs one operand of each kind; either may be A.
enum Kind { kLeading, kTrailing };

/// An element of A or B, made ready once for any number of products.
template <class T, Kind K>
struct Factor {
  T value;

  static __device__ __forceinline__ Factor of(T x) { return {x}; }
  static __device__ __forceinline__ Factor quickly_of(T x) { return {x}; }
};

/// A product is the sum of this many passes. Callers put other products between the passes of one,
/// because each has to wait for the last.
template <class T>
inline constexpr int kPasses = GPLVM_HAS_MMA && sizeof(T) == 4 ? 2 : 1;

#if GPLVM_HAS_MMA

/// Tensor cores keep 11 bits of a float: its head. One pass multiplies the heads, and the other
/// adds head x tail and tail x head in bfloat16, which leaves an unbiased error near 2^-21.
template <Kind K>
struct alignas(8) Factor<float, K> {
  float value;
  HalfPair correction;

  static __device__ __forceinline__ Factor of(float x) { return split(x, 0x1000U); }
  /// Truncates. That adds no bias as long as the other operand is rounded.
  static __device__ __forceinline__ Factor quickly_of(float x) { return split(x, 0); }

 private:
  static __device__ __forceinline__ Factor split(float x, unsigned rounding) {
    const float head = __uint_as_float((__float_as_uint(x) + rounding) & 0xffffe000U);
    return {head, K == kLeading ? half_pair(x - head, head) : half_pair(head, x - head)};
  }
};

#else  // Turing has tensor cores for neither type.

template <class T>
__device__ __forceinline__ void mma_k4(T (&c)[4], T a0, T a1, T b0) {
  const int row_lanes = lane_index() & ~3;
  const int column_lanes = 8 * (lane_index() % 4);
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const T a[2] = {shuffle(a0, row_lanes + k), shuffle(a1, row_lanes + k)};
    const T b[2] = {shuffle(b0, column_lanes + k), shuffle(b0, column_lanes + 4 + k)};
#pragma unroll
    for (int i = 0; i < 4; ++i) c[i] += a[i / 2] * b[i % 2];
  }
}

template <class T>
__device__ __forceinline__ void mma_k8(T (&c)[4], T a0, T a1, T a2, T a3, T b0, T b1) {
  mma_k4(c, a0, a1, b0);
  mma_k4(c, a2, a3, b1);
}

#endif

/// Takes the lane's elements of A and then of B, for a depth of 4 or 8.
template <class T, class... Factors>
__device__ __forceinline__ void multiply_add(int pass, T (&c)[4], Factors... factors) {
  const auto multiply = [&](auto... operands) {
    if constexpr (sizeof...(operands) == 3) {
      mma_k4(c, operands...);
    } else {
      mma_k8(c, operands...);
    }
  };
  if constexpr (kPasses<T> == 2) {
    if (pass == 0) return multiply(factors.correction...);
  }
  multiply(factors.value...);
}

}  // namespace gplvm::cuda
