// The one door to the hardware: launches, barriers, shuffles, shared memory and all inline PTX.
// The test harness replaces this header and compiles everything else in cuda/ unchanged.
#pragma once

#include <cuda_runtime.h>

namespace gplvm::cuda {

/// Queues a kernel with one-dimensional blocks. The caller checks cudaGetLastError.
template <class... Parameters, class... Arguments>
void launch_kernel(void (*kernel)(Parameters...), dim3 grid, unsigned threads, cudaStream_t stream,
                   const Arguments&... arguments) {
  kernel<<<grid, threads, 0, stream>>>(arguments...);
}

/// The block's one uninitialised instance of Storage, which is at most 48 KiB.
template <class Storage>
__device__ __forceinline__ Storage& shared_storage() {
  __shared__ Storage storage;
  return storage;
}

__device__ __forceinline__ void sync_block() { __syncthreads(); }
__device__ __forceinline__ void sync_warp() { __syncwarp(); }

// All 32 lanes take part in shuffles and matrix instructions. Neither orders memory. A source lane
// is taken modulo 32.
template <class T>
__device__ __forceinline__ T shuffle(T value, int source_lane) {
  return __shfl_sync(0xffffffffU, value, source_lane);
}
template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int lane_mask) {
  return __shfl_xor_sync(0xffffffffU, value, lane_mask);
}

/// The lanes for which `condition` holds, as bits.
__device__ __forceinline__ unsigned ballot(bool condition) {
  return __ballot_sync(0xffffffffU, condition);
}
__device__ __forceinline__ int lowest_lane(unsigned lanes) {
  return __ffs(static_cast<int>(lanes)) - 1;
}

/// *address += value in global memory, without waiting for the old value. So that their order is
/// fixed, additions to one address come from one warp, with a sync_warp between different lanes'.
template <class T>
__device__ __forceinline__ void add_without_waiting(T* address, T value) {
  atomicAdd(address, value);
}

/// 2^x to 2 ulp; results below the normal range become zero.
__device__ __forceinline__ float hardware_exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

// C (16 x 8) += A (16 x K) B (K x 8), for K = 4 and 8. With g = lane / 4 and t = lane % 4:
//   a[i] = A(g + 8 (i % 2), t + 4 (i / 2))    b[i] = B(t + 4 i, g)
//   c[i] = C(g + 8 (i / 2), 2 t + i % 2)
// The float forms are TF32: they read only the upper 19 bits of each element of A and B.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define GPLVM_HAS_MMA 0
#else
#define GPLVM_HAS_MMA 1

__device__ __forceinline__ void mma_k4(double (&c)[4], double a0, double a1, double b0) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a0), "d"(a1), "d"(b0));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+&d"(c[0]), "+&d"(c[1]), "+&d"(c[2]), "+&d"(c[3])
      : "d"(a0), "d"(a1), "d"(b0));
#endif
}

__device__ __forceinline__ void mma_k8(double (&c)[4], double a0, double a1, double a2, double a3,
                                       double b0, double b1) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a0), "d"(a1), "d"(a2), "d"(a3), "d"(b0), "d"(b1));
#else
  mma_k4(c, a0, a1, b0);
  mma_k4(c, a2, a3, b1);
#endif
}

__device__ __forceinline__ void mma_k4(float (&c)[4], float a0, float a1, float b0) {
  asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(__float_as_uint(a0)), "r"(__float_as_uint(a1)), "r"(__float_as_uint(b0)));
}

__device__ __forceinline__ void mma_k8(float (&c)[4], float a0, float a1, float a2, float a3,
                                       float b0, float b1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(__float_as_uint(a0)), "r"(__float_as_uint(a1)), "r"(__float_as_uint(a2)),
        "r"(__float_as_uint(a3)), "r"(__float_as_uint(b0)), "r"(__float_as_uint(b1)));
}

/// Two floats rounded to bfloat16, the first in the lower half.
struct HalfPair {
  unsigned bits;
};

__device__ __forceinline__ HalfPair half_pair(float first, float second) {
  HalfPair pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair.bits) : "f"(second), "f"(first));
  return pair;
}

// The same layouts with a pair in each place. Pairs multiply as dot products.
__device__ __forceinline__ void mma_k4(float (&c)[4], HalfPair a0, HalfPair a1, HalfPair b0) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a0.bits), "r"(a1.bits), "r"(b0.bits));
}

__device__ __forceinline__ void mma_k8(float (&c)[4], HalfPair a0, HalfPair a1, HalfPair a2,
                                       HalfPair a3, HalfPair b0, HalfPair b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a0.bits), "r"(a1.bits), "r"(a2.bits), "r"(a3.bits), "r"(b0.bits), "r"(b1.bits));
}
#endif

}  // namespace gplvm::cuda
