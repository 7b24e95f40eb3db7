// Formulas are plain structs that both back ends run over a rows x cols index space:
//
//   a map      has operator()(i, j), called once for every index, in any order;
//   a sum      has term(i, j), called once for every index, and store(index, total), called once
//              per row (RowSum) or per column (ColumnSum);
//   a lane map has run<V>(i, j), which covers the columns from j that fit in V: one on a GPU, a
//              vector's worth on a CPU. Its arrays are padded to whole vectors.
//
// Index j runs fastest, so it should be the contiguous one. A map or RowSum may offer for_row(i):
// an equivalent for that row with look-ups done, where they would keep the CPU from vectorising.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "gplvm/matrix.hpp"

#ifdef __CUDACC__
#define GPLVM_FORMULA __host__ __device__ __forceinline__
#define GPLVM_FORMULA_UNROLL _Pragma("unroll")
#else
#define GPLVM_FORMULA __attribute__((always_inline)) inline
#define GPLVM_FORMULA_UNROLL _Pragma("GCC unroll 16")
#endif

namespace gplvm {

using View = MatrixView<double>;
using ConstView = MatrixView<const double>;

struct RowSum {};
struct ColumnSum {};
struct LaneMap {};
/// A RowSum whose terms also write to (j, i).
struct WritesTransposed : RowSum {};

template <class V>
GPLVM_FORMULA V& lanes(double& first) {
  return reinterpret_cast<V&>(first);
}
template <class V>
GPLVM_FORMULA const V& lanes(const double& first) {
  return reinterpret_cast<const V&>(first);
}

/// Lane k gets value(k).
template <class V, class Value>
GPLVM_FORMULA V lanes_of(const Value& value) {
  if constexpr (std::is_same_v<V, double>) {
    return value(0);
  } else {
    V all;
    GPLVM_FORMULA_UNROLL
    for (unsigned k = 0; k < sizeof(V) / sizeof(double); ++k) all[k] = value(k);
    return all;
  }
}
/// Like lanes(first) = values, for floats too.
template <class V, class T>
GPLVM_FORMULA void set_lanes(T& first, V values) {
  if constexpr (std::is_same_v<V, double>) {
    first = static_cast<T>(values);
  } else {
    GPLVM_FORMULA_UNROLL
    for (unsigned k = 0; k < sizeof(V) / sizeof(double); ++k)
      (&first)[k] = static_cast<T>(values[k]);
  }
}

// Unlike std::min and std::max these work on devices and on vectors, and pass on a NaN in `value`.
template <class V>
GPLVM_FORMULA V at_least(V value, V low) {
  return value < low ? low : value;
}
template <class V>
GPLVM_FORMULA V at_most(V value, V high) {
  return value > high ? high : value;
}
template <class V>
GPLVM_FORMULA V clip(V value, V limit) {
  return at_most(at_least(value, -limit), limit);
}

/// SplitMix64's finaliser: every bit of the result depends on every bit of the key.
GPLVM_FORMULA std::uint64_t scramble(std::uint64_t key) {
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return key ^ (key >> 31);
}

/// Rough cycles per index, which tells the CPU back end when threads pay. A formula that is much
/// dearer than a copy says so with a member cost().
template <class Formula>
Index cost_of(const Formula& formula) {
  if constexpr (requires { formula.cost(); }) {
    return formula.cost();
  } else {
    return 1;
  }
}

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace gplvm
