// The exponents -t log2(e) of 16 rows against the 8 pairs (m, k0 .. k0 + 7), as a tensor-core
// product of the rows' rates (16 x Q) and the pairs' squared differences (Q x 8).
//
// With g = lane / 4 and t = lane % 4, a lane supplies dimensions t, t + 4, ... of two rows and of
// pair g, and receives those two rows against pairs 2 t and 2 t + 1. Indices past M or Q are
// clamped, and the rates of such dimensions are zero.
#pragma once

#include <numbers>
#include <type_traits>

#include "cuda/mma.cuh"

namespace gplvm::cuda {

inline constexpr int kPairBlock = 8;

/// Steps of four dimensions whose factors stay in registers. Beyond 16 dimensions there are none,
/// and they are read again for every product.
template <class Visit>
void with_steps(Index dims, Visit visit) {
  switch (divide_up(dims, 4)) {
    case 1:
      return visit(std::integral_constant<int, 1>());
    case 2:
      return visit(std::integral_constant<int, 2>());
    case 3:
      return visit(std::integral_constant<int, 3>());
    case 4:
      return visit(std::integral_constant<int, 4>());
    default:
      return visit(std::integral_constant<int, 0>());
  }
}

template <class T>
__device__ __forceinline__ T coordinate(const PairInputs<T>& in, int m, int q) {
  return in.inducing(at_most(m, static_cast<int>(in.inducing.rows) - 1),
                     at_most(q, static_cast<int>(in.inducing.cols) - 1));
}

/// Consecutive rows' values of the feature m.
template <int Count, class T>
__device__ __forceinline__ Pack<T, Count> features_at(const PairInputs<T>& in, int m, Index row) {
  return load_pack<Count>(&in.features(at_most(m, static_cast<int>(in.inducing.rows) - 1), row));
}

template <class T>
__device__ __forceinline__ void load_rates(const PairInputs<T>& in, int step, Index row,
                                           Factor<T> (&out)[2]) {
  const int q = 4 * step + lane_index() % 4;
  const int dims = static_cast<int>(in.inducing.cols);
  const Pack<T, 2> rates = load_pack<2>(&in.rate(at_most(q, dims - 1), row));
  const T scale = q < dims ? -std::numbers::log2e_v<T> : T{0};
  out[0] = Factor<T>(scale * rates[0]);
  out[1] = Factor<T>(scale * rates[1]);
}

template <class T>
__device__ __forceinline__ Factor<T> squared(T difference) {
  return Factor<T>(difference * difference);
}

template <class T>
__device__ __forceinline__ Factor<T> squared_difference(const PairInputs<T>& in, int step, int m,
                                                        int k0) {
  const int q = 4 * step + lane_index() % 4;
  return squared(coordinate(in, m, q) - coordinate(in, k0 + lane_index() / 4, q));
}

template <class T, int Steps>
__device__ __forceinline__ void add_exponents(const Factor<T> (&rates)[Steps][2],
                                              const Factor<T> (&squares)[Steps], T (&out)[4]) {
#pragma unroll
  for (int s = 0; s + 1 < Steps; s += 2) {
    multiply_add(out, rates[s][0], rates[s][1], rates[s + 1][0], rates[s + 1][1], squares[s],
                 squares[s + 1]);
  }
  if constexpr (Steps % 2 == 1) {
    multiply_add(out, rates[Steps - 1][0], rates[Steps - 1][1], squares[Steps - 1]);
  }
}

/// For any Q: out[r][i] gets the rows from row + 2 r against the pairs (m + i, k0 ..).
template <class T, int RowTiles, int Count>
__device__ __forceinline__ void add_exponents_from_memory(const PairInputs<T>& in, Index row, int m,
                                                          int k0, T (&out)[RowTiles][Count][4]) {
#pragma unroll 2
  for (int step = 0; 4 * step < in.inducing.cols; ++step) {
    Factor<T> rates[RowTiles][2];
#pragma unroll
    for (int r = 0; r < RowTiles; ++r) load_rates(in, step, row + 2 * r, rates[r]);
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const Factor<T> square = squared_difference(in, step, m + i, k0);
#pragma unroll
      for (int r = 0; r < RowTiles; ++r) multiply_add(out[r][i], rates[r][0], rates[r][1], square);
    }
  }
}

}  // namespace gplvm::cuda
