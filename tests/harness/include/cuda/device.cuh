// Stands in for the real cuda/device.cuh, which states the contracts.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <functional>
#include <tuple>
#include <type_traits>

namespace gplvm::harness {

/// As a default argument, the caller's place in the source. Lanes must meet at the same one.
struct Site {
  explicit Site(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}
  const char* file;
  int line;
};

struct Launch {
  void* kernel;                  ///< For its name.
  std::function<void()> thread;  ///< Calls the kernel with its arguments.
  dim3 grid;
  unsigned threads;
  std::size_t parameter_bytes;
};

void queue_launch(const Launch& launch, cudaStream_t stream);
void* shared_memory(const void* key, std::size_t bytes);
void claim_for_adding(const void* address);
void block_barrier(Site site);
void warp_barrier(Site site);
std::uint64_t shuffle_bits(std::uint64_t bits, int source_lane, Site site);
template <class T, int K>
void mma(T (&c)[4], const std::array<T, K / 2>& a, const std::array<T, K / 4>& b, Site site);

}  // namespace gplvm::harness

namespace gplvm::cuda {

template <class... Parameters, class... Arguments>
void launch_kernel(void (*kernel)(Parameters...), dim3 grid, unsigned threads, cudaStream_t stream,
                   const Arguments&... arguments) {
  std::size_t bytes = 0;
  ((bytes += -bytes % alignof(Parameters) + sizeof(Parameters)), ...);
  const auto thread = [kernel, values = std::tuple<Parameters...>(arguments...)] {
    std::apply(kernel, values);
  };
  harness::queue_launch({reinterpret_cast<void*>(kernel), thread, grid, threads, bytes}, stream);
}

template <class Storage>
Storage& shared_storage() {
  static char key;  // One address per type.
  return *static_cast<Storage*>(harness::shared_memory(&key, sizeof(Storage)));
}

inline void sync_block(harness::Site site = harness::Site()) { harness::block_barrier(site); }
inline void sync_warp(harness::Site site = harness::Site()) { harness::warp_barrier(site); }

template <class T>
T shuffle(T value, int source_lane, harness::Site site = harness::Site()) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = harness::shuffle_bits(bits, source_lane, site);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}
template <class T>
T shuffle_xor(T value, int lane_mask, harness::Site site = harness::Site()) {
  return shuffle(value, static_cast<int>(threadIdx.x) ^ lane_mask, site);
}

inline unsigned ballot(bool condition, harness::Site site = harness::Site()) {
  unsigned lanes = condition ? 1U << threadIdx.x % 32 : 0;
  for (int mask = 1; mask < 32; mask *= 2) lanes |= shuffle_xor(lanes, mask, site);
  return lanes;
}
inline int lowest_lane(unsigned lanes) { return std::countr_zero(lanes); }

template <class T>
void add_without_waiting(T* address, T value) {
  harness::claim_for_adding(address);
  *address += value;
}

inline float hardware_exp2(float x) { return x < -126.0F ? 0.0F : exp2f(x); }

#define GPLVM_HAS_MMA 1

// Only c selects the precision, as with the real overloads.
template <class T>
void mma_k4(T (&c)[4], std::type_identity_t<T> a0, decltype(a0) a1, decltype(a0) b0,
            harness::Site site = harness::Site()) {
  harness::mma<T, 4>(c, {a0, a1}, {b0}, site);
}
template <class T>
void mma_k8(T (&c)[4], std::type_identity_t<T> a0, decltype(a0) a1, decltype(a0) a2,
            decltype(a0) a3, decltype(a0) b0, decltype(a0) b1,
            harness::Site site = harness::Site()) {
  harness::mma<T, 8>(c, {a0, a1, a2, a3}, {b0, b1}, site);
}

struct HalfPair {
  unsigned bits;

  float first() const { return __uint_as_float(bits << 16); }
  float second() const { return __uint_as_float(bits & 0xffff0000U); }
};

inline HalfPair half_pair(float first, float second) {
  const auto to_nearest_even = [](float x) {
    const unsigned bits = __float_as_uint(x);
    return std::isnan(x) ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
  };
  return {to_nearest_even(first) | to_nearest_even(second) << 16};
}

// TF32 holds every bfloat16 exactly.
template <std::same_as<HalfPair>... Pairs>
void mma_k4(float (&c)[4], Pairs... pairs) {
  mma_k4(c, pairs.first()...);
  mma_k4(c, pairs.second()...);
}
template <std::same_as<HalfPair>... Pairs>
void mma_k8(float (&c)[4], Pairs... pairs) {
  mma_k8(c, pairs.first()...);
  mma_k8(c, pairs.second()...);
}

}  // namespace gplvm::cuda
