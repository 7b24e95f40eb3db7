// The exponents -t log2(e) of 32 rows against the 8 pairs (m, k0 .. k0 + 7), as tensor-core
// products of the rows' rates (two tiles of 16 x Q) and the pairs' squared differences (Q x 8).
//
// With g = lane / 4 and t = lane % 4, a lane supplies dimensions t, t + 4, ... of the rows
// 4 g .. 4 g + 3 and of pair g. It receives those rows against the pairs 2 t and 2 t + 1.
#pragma once

#include <numbers>
#include <type_traits>

#include "cuda/formulas.cuh"
#include "cuda/mma.cuh"

namespace gplvm::cuda {

inline constexpr int kTileRows = 32;
inline constexpr int kPairBlock = 8;
inline constexpr int kDimBlock = 16;

/// A lane's value for its row r (of four) and pair c (of two).
template <class T>
__device__ __forceinline__ T& at(T (&fragments)[2][4], int r, int c) {
  return fragments[r / 2][2 * (r % 2) + c];
}

/// Steps of four dimensions whose factors stay on chip. Beyond 16 dimensions there are none, and
/// they are read again for every product.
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

/// Calls visit(steps, minus_one) with the compile-time constants of the kernel that suits `in`.
template <class T, class Visit>
void with_variant(const PairInputs<T>& in, Visit visit) {
  with_steps(in.inducing.cols, [&](auto steps) {
    if constexpr (std::is_same_v<T, double>) {
      if (in.offset == 1) return visit(steps, std::true_type());
    }
    visit(steps, std::false_type());
  });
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

  // Four rows from `row`. An index past M or Q is clamped: a padded pair is never stored, and a
  // padded dimension's differences are zero.
  __device__ __forceinline__ Pack<T, 4> features_of(int m, int row) const {
    return load_pack<4>(features + unsigned(at_most(m, count - 1) * feature_stride + row));
  }
  __device__ __forceinline__ Pack<T, 4> rates_of(int q, int row) const {
    return load_pack<4>(rate + unsigned(at_most(q, dims - 1) * rate_stride + row));
  }
};

template <class T>
class PackedPairs : Scratch<T> {
 public:
  // The spare row is for the backward kernel, which reads one step ahead.
  PackedPairs(const Queue& queue, const PairInputs<T>& in)
      : Scratch<T>(queue.memory, round_up(in.inducing.rows, kPairBlock) + 1,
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
               this->data} {
    run_formula(queue, this->rows, this->cols, CopyPadded<T>{in.inducing, *this});
  }

  const PairTables<T> tables;
};

template <class T>
using Rate = Factor<T, kLeading>;
template <class T>
using Square = Factor<T, kTrailing>;

template <class T>
__device__ __forceinline__ void load_rates(const PairTables<T>& in, int step, int row,
                                           Rate<T> (&out)[4]) {
  const Pack<T, 4> rates = in.rates_of(4 * step + lane_index() % 4, row);
#pragma unroll
  for (int r = 0; r < 4; ++r) out[r] = Rate<T>::of(-std::numbers::log2e_v<T> * rates[r]);
}

template <class T>
__device__ __forceinline__ Square<T> squared(T difference) {
  return Square<T>::of(difference * difference);
}

template <class T>
__device__ __forceinline__ Square<T> squared_difference(const PairTables<T>& in, int step, int m,
                                                        int k0) {
  const T* dimension = in.inducing + 4 * step + lane_index() % 4;
  return squared(dimension[m * in.padded_dims] -
                 dimension[(k0 + lane_index() / 4) * in.padded_dims]);
}

template <class T, int Steps>
__device__ __forceinline__ void add_exponents(const Rate<T> (&a)[Steps][4],
                                              const Square<T> (&b)[Steps], T (&out)[2][4]) {
#pragma unroll
  for (int pass = 0; pass < kPasses<T>; ++pass) {
#pragma unroll
    for (int s = 0; s < Steps; s += 2) {
      const int next = at_most(s + 1, Steps - 1);
#pragma unroll
      for (int r = 0; r < 4; r += 2) {
        if (next > s) {
          multiply_add(pass, out[r / 2], a[s][r], a[s][r + 1], a[next][r], a[next][r + 1], b[s],
                       b[next]);
        } else {
          multiply_add(pass, out[r / 2], a[s][r], a[s][r + 1], b[s]);
        }
      }
    }
  }
}

/// The same for any Q, and for Count consecutive values of m.
template <class T, int Count>
__device__ __forceinline__ void add_exponents_from_memory(const PairTables<T>& in, int row, int m,
                                                          int k0, T (&out)[Count][2][4]) {
  for (int step = 0; 4 * step < in.dims; step += 2) {
    Rate<T> rates[2][4];
    load_rates(in, step, row, rates[0]);
    load_rates(in, step + 1, row, rates[1]);
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const Square<T> squares[2] = {squared_difference(in, step, m + i, k0),
                                    squared_difference(in, step + 1, m + i, k0)};
      add_exponents(rates, squares, out[i]);
    }
  }
}

}  // namespace gplvm::cuda
