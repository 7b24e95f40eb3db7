// 2^x, or 2^x - 1, for x <= 0; see formulas/exp2.hpp. Below the normal range 2^x becomes zero.
#pragma once

#include "cuda/warp.cuh"
#include "formulas/exp2.hpp"

namespace gplvm::cuda {

static __constant__ Exp2Table exp2_table = make_exp2_table();
// In constant memory, where an instruction can name them; as literals each takes two more.
static __constant__ Exp2Polynomial exp2_polynomial = make_exp2_polynomial<double>(kMaxExp2Table);
inline constexpr int kExp2Degree = make_exp2_polynomial<double>(kMaxExp2Table).degree;

/// The whole warp makes and calls it together, on two result fragments at a time.
template <class T>
class Exp2;

template <>
class Exp2<float> {
 public:
  template <bool MinusOne>
  __device__ __forceinline__ void apply(float (&x)[2][4]) const {
    static_assert(!MinusOne);
#pragma unroll
    for (int i = 0; i < 8; ++i) x[i / 4][i % 4] = hardware_exp2(x[i / 4][i % 4]);
  }
};

/// Ten or eleven float64 instructions a value. Each lane holds one entry of the table, so that a
/// look-up is a shuffle and needs no address.
template <>
class Exp2<double> {
 public:
  /// Works stage by stage over the values, so that their long dependency chains overlap.
  template <bool MinusOne>
  __device__ __forceinline__ void apply(double (&values)[2][4]) const {
    constexpr unsigned kUpperWordOfMinus1023 = 0xc08ff800;
    constexpr double kRounder = 0x1.8p48;  // Adding it leaves x in sixteenths in the lower word.
    double x[8];
    double scale[8];
    double polynomial[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      x[i] = values[i / 4][i % 4];
      // Negative doubles order like unsigned integers, and that comparison is the cheaper.
      const auto upper =
          at_most(static_cast<unsigned>(__double2hiint(x[i])), kUpperWordOfMinus1023);
      x[i] = __hiloint2double(static_cast<int>(upper), __double2loint(x[i]));
      scale[i] = x[i] + kRounder;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      x[i] -= scale[i] - kRounder;
      const int steps = __double2loint(scale[i]);
      scale[i] = shifted(shuffle(entry_, steps), steps);
      polynomial[i] = exp2_polynomial.coefficients[kExp2Degree];
    }
#pragma unroll
    for (int power = kExp2Degree - 1; power >= 0; --power) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        polynomial[i] = fma(polynomial[i], x[i], exp2_polynomial.coefficients[power]);
      }
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      values[i / 4][i % 4] =
          fma(polynomial[i] * x[i], scale[i], MinusOne ? scale[i] - 1 : scale[i]);
    }
  }

 private:
  /// Adds whole sixteens of steps to the exponent, and the rest to the top of the fraction.
  static __device__ __forceinline__ double shifted(double value, int steps) {
    return __hiloint2double(__double2hiint(value) + steps * (1 << 16), __double2loint(value));
  }

  // Shifted back, to cancel what shifted() adds to the fraction.
  double entry_ =
      shifted(exp2_table.values[lane_index() % kMaxExp2Table], -(lane_index() % kMaxExp2Table));
};

}  // namespace gplvm::cuda
