// The factors of a composed kernel. Each maps an input to coordinates in lengthscales,
//
//   stationary  u = (x - origin) / l
//   periodic    u = (cos a, sin a) / l,   a = 2 pi (x - origin) / period
//   linear      u = x / l
//
// and is a profile of |u - v|^2, or for the linear one u . v. The origin changes no value: it keeps
// inputs that lie far from zero, such as dates, from costing digits.
#pragma once

#include <numbers>

#include "formulas/profiles/profile.hpp"

namespace gplvm {

/// Coordinate j of input n, whichever of the two is contiguous.
struct Coordinates {
  double* data;
  Index coordinate_step;
  Index input_step;

  GPLVM_FORMULA double& operator()(Index j, Index n) const {
    return data[j * coordinate_step + n * input_step];
  }
  Coordinates from(Index j) const { return {&(*this)(j, 0), coordinate_step, input_step}; }
};

/// Consecutive dimensions of some inputs, with what a factor needs to map them.
struct FactorInputs {
  ConstView points;
  const double* origin;  ///< Null for zero.
  const double* lengthscale;
  const double* period;  ///< Null unless periodic.

  /// Padding repeats the last input.
  GPLVM_FORMULA double offset(Index j, Index n) const {
    return points(at_most(n, points.rows - 1), j) - (origin ? origin[j] : 0);
  }
  GPLVM_FORMULA double frequency(Index j) const { return 2 * std::numbers::pi / period[j]; }
};

/// dimensions x inputs, or the reverse where `out` holds each input's coordinates together.
struct ScaleInputs {
  FactorInputs in;
  Coordinates out;
  bool by_input;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index i, Index j) const {
    if (by_input) {
      (&out(0, i))[j] = in.offset(j, i) / in.lengthscale[j];
    } else {
      (&out(i, 0))[j] = in.offset(i, j) / in.lengthscale[i];
    }
  }
};

/// dimensions x inputs
struct WrapInputs {
  FactorInputs in;
  Coordinates cosine;
  Coordinates sine;

  Index cost() const { return 80; }
  GPLVM_FORMULA void operator()(Index j, Index n) const {
    const double angle = in.offset(j, n) * in.frequency(j);
    cosine(j, n) = cos(angle) / in.lengthscale[j];
    sine(j, n) = sin(angle) / in.lengthscale[j];
  }
};

/// dimensions x inputs. The chain rule through 1 / l, for a cotangent of sign * d_u.
struct ScaleChainRule : WritesTransposed {
  FactorInputs in;
  Coordinates u;
  Coordinates d_u;
  double sign;
  View d_points;  ///< Added to; may be left out.
  double* d_lengthscale;

  Index cost() const { return 4; }
  GPLVM_FORMULA double term(Index j, Index n) const {
    if (d_points.given()) d_points(n, j) += sign / in.lengthscale[j] * d_u(j, n);
    return d_u(j, n) * u(j, n);
  }
  GPLVM_FORMULA void store(Index j, double total) const {
    d_lengthscale[j] -= sign * total / in.lengthscale[j];
  }
};

/// The same through a periodic factor's angle.
struct AngleChainRule : WritesTransposed {
  FactorInputs in;
  Coordinates cosine;
  Coordinates sine;
  Coordinates d_cosine;
  Coordinates d_sine;
  double sign;
  View d_points;
  double* d_period;

  Index cost() const { return 8; }
  GPLVM_FORMULA double term(Index j, Index n) const {
    const double d_offset =
        sign * in.frequency(j) * (d_sine(j, n) * cosine(j, n) - d_cosine(j, n) * sine(j, n));
    if (d_points.given()) d_points(n, j) += d_offset;
    return d_offset * in.offset(j, n);
  }
  GPLVM_FORMULA void store(Index j, double total) const { d_period[j] -= total / in.period[j]; }
};

/// ceil(M / kHeight) x rows: out_mn = |u_n - v_m|^2
struct SquaredDistances : LaneMap {
  static constexpr int kHeight = 8;
  ConstView u;  ///< coordinates x rows
  ConstView v;  ///< M x coordinates
  View out;

  Index cost() const { return 2 * u.rows; }
  template <class V>
  GPLVM_FORMULA void run(Index block, Index n) const {
    const auto m = [&](int i) { return at_most(block * kHeight + i, v.rows - 1); };
    V totals[kHeight] = {};
    for (Index j = 0; j < u.rows; ++j) {
      const V own = lanes<V>(u(j, n));
      GPLVM_FORMULA_UNROLL
      for (int i = 0; i < kHeight; ++i) {
        const V difference = own - v(m(i), j);
        totals[i] += difference * difference;
      }
    }
    GPLVM_FORMULA_UNROLL
    for (int i = 0; i < kHeight; ++i) lanes<V>(out(m(i), n)) = totals[i];
  }
};

/// M x rows: turns u_n . v_m into |u_n - v_m|^2.
struct DistancesFromProducts {
  const double* u_squares;
  const double* v_squares;
  View values;

  GPLVM_FORMULA void operator()(Index m, Index n) const {
    values(m, n) = at_least(u_squares[n] + v_squares[m] - 2 * values(m, n), 0.0);
  }
};

struct ProfileArrays {
  View value;  ///< Holds r^2 beforehand.
  View slope;
  View by_shape;  ///< This and the next only for a profile that has a shape.
  const double* shape;
};

/// M x rows
template <class Profile>
struct ApplyProfile {
  ProfileArrays arrays;

  Index cost() const { return 8; }
  GPLVM_FORMULA void operator()(Index m, Index n) const {
    const ProfilePoint point =
        Profile::at(arrays.value(m, n), Profile::kHasShape ? *arrays.shape : 0);
    arrays.value(m, n) = point.value;
    arrays.slope(m, n) = point.slope;
    if constexpr (Profile::kHasShape) arrays.by_shape(m, n) = point.by_shape;
  }
};

/// M x rows. A factor's derivative along the dimension whose coordinates are u and v.
struct FactorSlopes {
  FactorInputs in;  ///< From that dimension.
  ConstView slope;  ///< The profile's; left out for a linear factor.
  ConstView u;
  ConstView v;
  Index to_sine;
  View out;

  GPLVM_FORMULA void operator()(Index m, Index n) const {
    if (in.period) {
      out(m, n) =
          in.frequency(0) * slope(m, n) * (v(m, to_sine) * u(0, n) - v(m, 0) * u(to_sine, n));
    } else {
      out(m, n) =
          1 / *in.lengthscale * (slope.given() ? slope(m, n) * (v(m, 0) - u(0, n)) : v(m, 0));
    }
  }
};

/// 1 x rows. A factor's own variance of slope along one dimension.
struct FactorCurvature {
  FactorInputs in;  ///< From that dimension.
  double curvature;
  double* out;

  GPLVM_FORMULA void operator()(Index, Index n) const {
    const double rate = (in.period ? in.frequency(0) : 1) / *in.lengthscale;
    out[n] = curvature * rate * rate;
  }
};

/// out = *scale * x * y, plus the old out if `add` is set. Leave out y, or both, for ones.
struct ScaledProduct {
  const double* scale;  ///< Null for 1.
  ConstView x;
  ConstView y;
  bool add;
  View out;

  // With the look-up done, few enough choices are left for the compiler to hoist them.
  struct Line {
    double scale;
    const double* x;
    const double* y;
    bool add;
    double* out;

    GPLVM_FORMULA void operator()(Index, Index j) const {
      out[j] = scale * (y ? x[j] * y[j] : x ? x[j] : 1) + (add ? out[j] : 0);
    }
  };
  GPLVM_FORMULA Line for_row(Index i) const {
    return {scale ? *scale : 1, x.given() ? x.row(i) : nullptr, y.given() ? y.row(i) : nullptr, add,
            out.row(i)};
  }
  GPLVM_FORMULA void operator()(Index i, Index j) const { for_row(i)(i, j); }
};

/// out_i = x_i . y_i / *divisor, plus the old out_i if `add` is set. Leave out y for ones.
struct SumProducts : RowSum {
  ConstView x;
  ConstView y;
  double* out;
  bool add = false;
  const double* divisor = nullptr;

  GPLVM_FORMULA double term(Index i, Index j) const { return x(i, j) * (y.given() ? y(i, j) : 1); }
  GPLVM_FORMULA void store(Index i, double total) const {
    out[i] = total / (divisor ? *divisor : 1) + (add ? out[i] : 0);
  }
};

}  // namespace gplvm
