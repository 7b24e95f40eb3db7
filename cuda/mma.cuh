// Warp-wide products C (16 x 8) += A B at the full precision of T, on any supported GPU.
// The fragment layouts are those of cuda/device.cuh.
#pragma once

#include "cuda/warp.cuh"

namespace gplvm::cuda {

/// An element of A or B, made ready once for any number of products.
template <class T>
struct Factor {
  /// A product is the sum of this many passes. Callers put other products between the passes of
  /// one, because each has to wait for the last.
  static constexpr int kPasses = 1;
  T value;

  static __device__ __forceinline__ Factor of(T x) { return {x}; }
  static __device__ __forceinline__ Factor quickly_of(T x) { return {x}; }
  __device__ __forceinline__ T as_a(int) const { return value; }
  __device__ __forceinline__ T as_b(int) const { return value; }
};

#if GPLVM_HAS_MMA

/// Tensor cores keep 11 bits of a float. Three products of heads and remainders give about 22.
template <>
struct Factor<float> {
  static constexpr int kPasses = 3;
  static constexpr unsigned kHeadBits = 0xffffe000U;
  float head;
  float tail;

  static __device__ __forceinline__ Factor of(float x) {
    const float rounded = __uint_as_float((__float_as_uint(x) + 0x1000U) & kHeadBits);
    return {rounded, x - rounded};
  }
  /// Truncates. That adds no bias as long as the other operand is rounded.
  static __device__ __forceinline__ Factor quickly_of(float x) {
    const float truncated = __uint_as_float(__float_as_uint(x) & kHeadBits);
    return {truncated, x - truncated};
  }
  __device__ __forceinline__ float as_a(int pass) const { return pass == 0 ? tail : head; }
  __device__ __forceinline__ float as_b(int pass) const { return pass == 1 ? tail : head; }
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

template <class T>
__device__ __forceinline__ void multiply_add(int pass, T (&c)[4], Factor<T> a0, Factor<T> a1,
                                             Factor<T> b0) {
  mma_k4(c, a0.as_a(pass), a1.as_a(pass), b0.as_b(pass));
}

template <class T>
__device__ __forceinline__ void multiply_add(int pass, T (&c)[4], Factor<T> a0, Factor<T> a1,
                                             Factor<T> a2, Factor<T> a3, Factor<T> b0,
                                             Factor<T> b1) {
  mma_k8(c, a0.as_a(pass), a1.as_a(pass), a2.as_a(pass), a3.as_a(pass), b0.as_b(pass),
         b1.as_b(pass));
}

}  // namespace gplvm::cuda
