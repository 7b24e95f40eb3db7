// Warp-wide products C (16 x 8) += A B at the full precision of T, on any supported GPU.
// The fragment layouts are those of cuda/device.cuh.
#pragma once

#include "cuda/warp.cuh"

namespace gplvm::cuda {

/// An element of A or B, made ready once for any number of products.
template <class T>
struct Factor {
  T value;

  Factor() = default;
  __device__ __forceinline__ explicit Factor(T x) : value(x) {}
};

#if GPLVM_HAS_MMA

/// Tensor cores keep 11 bits of a float. Three products of a rounded head and its remainder give
/// about 22.
template <>
struct Factor<float> {
  float head;
  float tail;

  Factor() = default;
  __device__ __forceinline__ explicit Factor(float x) {
    head = __uint_as_float((__float_as_uint(x) + 0x1000U) & 0xffffe000U);
    tail = x - head;
  }
};

__device__ __forceinline__ void multiply_add(double (&c)[4], Factor<double> a0, Factor<double> a1,
                                             Factor<double> b0) {
  mma_k4(c, a0.value, a1.value, b0.value);
}

__device__ __forceinline__ void multiply_add(double (&c)[4], Factor<double> a0, Factor<double> a1,
                                             Factor<double> a2, Factor<double> a3,
                                             Factor<double> b0, Factor<double> b1) {
  mma_k8(c, a0.value, a1.value, a2.value, a3.value, b0.value, b1.value);
}

__device__ __forceinline__ void multiply_add(float (&c)[4], Factor<float> a0, Factor<float> a1,
                                             Factor<float> b0) {
  mma_k8(c, a0.tail, a1.tail, a0.head, a1.head, b0.head, b0.tail);
  mma_k4(c, a0.head, a1.head, b0.head);
}

__device__ __forceinline__ void multiply_add(float (&c)[4], Factor<float> a0, Factor<float> a1,
                                             Factor<float> a2, Factor<float> a3, Factor<float> b0,
                                             Factor<float> b1) {
  mma_k8(c, a0.tail, a1.tail, a2.tail, a3.tail, b0.head, b1.head);
  mma_k8(c, a0.head, a1.head, a2.head, a3.head, b0.tail, b1.tail);
  mma_k8(c, a0.head, a1.head, a2.head, a3.head, b0.head, b1.head);
}

#else  // Turing has tensor cores for neither type.

template <class T>
__device__ __forceinline__ void multiply_add(T (&c)[4], Factor<T> a0, Factor<T> a1, Factor<T> b0) {
  const int row_lanes = lane_index() & ~3;
  const int column_lanes = 8 * (lane_index() % 4);
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const T a[2] = {shuffle(a0.value, row_lanes + k), shuffle(a1.value, row_lanes + k)};
    const T b[2] = {shuffle(b0.value, column_lanes + k), shuffle(b0.value, column_lanes + 4 + k)};
#pragma unroll
    for (int i = 0; i < 4; ++i) c[i] += a[i / 2] * b[i % 2];
  }
}

template <class T>
__device__ __forceinline__ void multiply_add(T (&c)[4], Factor<T> a0, Factor<T> a1, Factor<T> a2,
                                             Factor<T> a3, Factor<T> b0, Factor<T> b1) {
  multiply_add(c, a0, a1, b0);
  multiply_add(c, a2, a3, b1);
}

#endif

}  // namespace gplvm::cuda
