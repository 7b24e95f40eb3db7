// 2^x - offset for x <= 0; see formulas/exp2.hpp. Below the normal range 2^x becomes zero.
#pragma once

#include "cuda/warp.cuh"
#include "formulas/exp2.hpp"

namespace gplvm::cuda {

static __device__ const Exp2Table kExp2Table = make_exp2_table();
inline constexpr Exp2Polynomial kExp2Polynomial = make_exp2_polynomial<double>(kMaxExp2Table);

/// Lives in a warp's shared memory, and is filled by prepare().
template <class T>
struct Exp2;

template <>
struct Exp2<float> {
  __device__ __forceinline__ void prepare() {}
  template <int Tiles>
  __device__ __forceinline__ void apply(float (&x)[Tiles][4], float) const {
#pragma unroll
    for (int i = 0; i < 4 * Tiles; ++i) x[i / 4][i % 4] = hardware_exp2(x[i / 4][i % 4]);
  }
};

/// Eleven float64 instructions. The table spans each bank once, so look-ups never conflict.
template <>
struct Exp2<double> {
  static constexpr int kShift = 16;  // From sixteenths to the exponent field of the upper word.
  double table[kMaxExp2Table];

  __device__ __forceinline__ void prepare() {
    // The shift below carries the table index into the fraction; each entry cancels that.
    const int j = lane_index();
    if (j < kMaxExp2Table) table[j] = shifted(kExp2Table.values[j], -j);
    sync_warp();
  }

  /// Works stage by stage over the values, so that their long dependency chains overlap.
  template <int Tiles>
  __device__ __forceinline__ void apply(double (&values)[Tiles][4], double offset) const {
    constexpr int kCount = 4 * Tiles;
    constexpr Exp2Polynomial kPolynomial = kExp2Polynomial;
    constexpr unsigned kUpperWordOfMinus1023 = 0xc08ff800;
    constexpr double kRounder = 0x1.8p48;  // Adding it leaves x in sixteenths in the lower word.
    double x[kCount];
    double scale[kCount];
    double polynomial[kCount];
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      x[i] = values[i / 4][i % 4];
      // Negative doubles order like unsigned integers, which spares the float64 pipe.
      const auto upper = at_most(static_cast<unsigned>(__double2hiint(x[i])), kUpperWordOfMinus1023);
      x[i] = __hiloint2double(static_cast<int>(upper), __double2loint(x[i]));
      scale[i] = x[i] + kRounder;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      x[i] -= scale[i] - kRounder;
      const int steps = __double2loint(scale[i]);
      scale[i] = shifted(table[steps & (kMaxExp2Table - 1)], steps);
      polynomial[i] = kPolynomial.coefficients[kPolynomial.degree];
    }
#pragma unroll
    for (int power = kPolynomial.degree - 1; power >= 0; --power) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        polynomial[i] = fma(polynomial[i], x[i], kPolynomial.coefficients[power]);
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      values[i / 4][i % 4] = fma(polynomial[i] * x[i], scale[i], scale[i] - offset);
    }
  }

 private:
  static __device__ __forceinline__ double shifted(double value, int steps) {
    return __hiloint2double(__double2hiint(value) + steps * (1 << kShift), __double2loint(value));
  }
};

}  // namespace gplvm::cuda
