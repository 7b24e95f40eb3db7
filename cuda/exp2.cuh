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
  __device__ __forceinline__ float operator()(float x, float) const { return hardware_exp2(x); }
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

  __device__ __forceinline__ double operator()(double x, double offset) const {
    constexpr Exp2Polynomial kPolynomial = kExp2Polynomial;
    constexpr unsigned kUpperWordOfMinus1023 = 0xc08ff800;
    constexpr double kRounder = 0x1.8p48;  // Adding it leaves x in sixteenths in the lower word.
    // Negative doubles order like unsigned integers, which spares the float64 pipe.
    const unsigned upper = at_most(static_cast<unsigned>(__double2hiint(x)), kUpperWordOfMinus1023);
    x = __hiloint2double(static_cast<int>(upper), __double2loint(x));
    const double rounded = x + kRounder;
    const double rest = x - (rounded - kRounder);
    const int steps = __double2loint(rounded);
    const double scale = shifted(table[steps & (kMaxExp2Table - 1)], steps);
    double polynomial = kPolynomial.coefficients[kPolynomial.degree];
#pragma unroll
    for (int power = kPolynomial.degree - 1; power >= 0; --power) {
      polynomial = fma(polynomial, rest, kPolynomial.coefficients[power]);
    }
    return fma(scale * rest, polynomial, scale - offset);
  }

 private:
  static __device__ __forceinline__ double shifted(double value, int steps) {
    return __hiloint2double(__double2hiint(value) + steps * (1 << kShift), __double2loint(value));
  }
};

}  // namespace gplvm::cuda
