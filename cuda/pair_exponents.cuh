// The exponents -t log2(e) of 16 rows against the 8 pairs (m, k0 .. k0 + 7), as a tensor-core
// product of the rows' rates (16 x Q) and the pairs' squared differences (Q x 8).
//
// With g = lane / 4 and t = lane % 4, a lane supplies dimensions t, t + 4, ... of two rows and of
// pair g, and receives those two rows against pairs 2 t and 2 t + 1.
#pragma once

#include <numbers>
#include <type_traits>

#include "cuda/formulas.cuh"
#include "cuda/mma.cuh"

#ifndef FWD64
#define FWD64 3
#define GRP 2
#define FWD32 3
#define BWD64 2
#define BWD32 3
#define UNROLL 1
#endif

namespace gplvm::cuda {

inline constexpr int kPairBlock = 8;
inline constexpr int kDimBlock = 16;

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
struct CopyPadded {
  MatrixView<const T> in;
  MatrixView<T> out;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    out(i, j) = i < in.rows && j < in.cols ? in(i, j) : T{0};
  }
};

/// PairInputs as the kernels want them. A chunk's arrays are small enough for 32-bit offsets, and
/// the inducing inputs are padded with zeros to whole blocks, so the hot loops check no bounds.
template <class T>
struct PairTables {
  int rows;
  int count;
  int dims;
  int padded_dims;
  int feature_stride;
  int rate_stride;
  const T* features;
  const T* rate;
  const T* weight;
  const T* inducing;
  T offset;

  /// An index past M is clamped.
  __device__ __forceinline__ int feature_offset(int m) const {
    return at_most(m, count - 1) * feature_stride;
  }
  __device__ __forceinline__ int rate_offset(int q) const {
    return at_most(q, dims - 1) * rate_stride;
  }
};

template <class T>
class PackedPairs : Scratch<T> {
 public:
  PackedPairs(const Queue& queue, const PairInputs<T>& in)
      : Scratch<T>(queue.memory, round_up(in.inducing.rows, kPairBlock),
                   round_up(in.inducing.cols, kDimBlock)),
        tables{static_cast<int>(in.rows),
               static_cast<int>(in.inducing.rows),
               static_cast<int>(in.inducing.cols),
               static_cast<int>(this->cols),
               static_cast<int>(in.features.stride),
               static_cast<int>(in.rate.stride),
               in.features.data,
               in.rate.data,
               in.weight,
               this->data,
               in.offset} {
    run_formula(queue, this->rows, this->cols, CopyPadded<T>{in.inducing, *this});
  }

  const PairTables<T> tables;
};

/// A padded dimension repeats the last one's rates, which its zero differences cancel.
template <class T>
__device__ __forceinline__ void load_rates(const PairTables<T>& in, int step, int row,
                                           Factor<T> (&out)[2]) {
  const Pack<T, 2> rates = load_pack<2>(in.rate + row + in.rate_offset(4 * step + lane_index() % 4));
  out[0] = Factor<T>::of(-std::numbers::log2e_v<T> * rates[0]);
  out[1] = Factor<T>::of(-std::numbers::log2e_v<T> * rates[1]);
}

template <class T>
__device__ __forceinline__ Factor<T> squared(T difference) {
  return Factor<T>::of(difference * difference);
}

template <class T>
__device__ __forceinline__ Factor<T> squared_difference(const PairTables<T>& in, int step, int m,
                                                        int k0) {
  const T* dimension = in.inducing + 4 * step + lane_index() % 4;
  return squared(dimension[m * in.padded_dims] -
                 dimension[(k0 + lane_index() / 4) * in.padded_dims]);
}

/// out[r Count + i] += the rows of rates[r] against the pairs of squares[i].
template <class T, int RowTiles, int Count, int Steps>
__device__ __forceinline__ void add_exponents(const Factor<T> (&rates)[RowTiles][Steps][2],
                                              const Factor<T> (&squares)[Count][Steps],
                                              T (&out)[RowTiles * Count][4]) {
#pragma unroll
  for (int pass = 0; pass < Factor<T>::kPasses; ++pass) {
#pragma unroll
    for (int s = 0; s < Steps; s += 2) {
#pragma unroll
      for (int i = 0; i < RowTiles * Count; ++i) {
        const auto& a = rates[i / Count];
        const auto& b = squares[i % Count];
        const int next = at_most(s + 1, Steps - 1);
        if (next > s) {
          multiply_add(pass, out[i], a[s][0], a[s][1], a[next][0], a[next][1], b[s], b[next]);
        } else {
          multiply_add(pass, out[i], a[s][0], a[s][1], b[s]);
        }
      }
    }
  }
}

/// The same for any Q, with the rows from row + 2 r and the pairs (m + i, k0 ..).
template <int RowTiles, int Count, class T>
__device__ __forceinline__ void add_exponents_from_memory(const PairTables<T>& in, int row, int m,
                                                          int k0, T (&out)[RowTiles * Count][4]) {
  for (int step = 0; 4 * step < in.dims; step += 2) {
    Factor<T> rates[RowTiles][2][2];
    Factor<T> squares[Count][2];
#pragma unroll
    for (int s = 0; s < 2; ++s) {
#pragma unroll
      for (int r = 0; r < RowTiles; ++r) load_rates(in, step + s, row + 2 * r, rates[r][s]);
#pragma unroll
      for (int i = 0; i < Count; ++i) squares[i][s] = squared_difference(in, step + s, m + i, k0);
    }
    add_exponents(rates, squares, out);
  }
}

}  // namespace gplvm::cuda
