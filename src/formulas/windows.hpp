// Gaussian-window inducing variables of the RBF kernel: u_m is the mean of f under
// N(z_m, diag w_m^2). So k(u_m, x) is the Psi1 of that Gaussian at x, and with
// s_q = l_q^2 + w_mq^2 + w_kq^2,
//
//   k(u_m, u_k) = sigma^2 prod_q (l_q^2 / s_q)^(1/2) exp(-(z_mq - z_kq)^2 / 2 s_q).
#pragma once

#include "formulas/common.hpp"

namespace gplvm {

struct Windows {
  ConstView center;
  ConstView variance;  ///< w^2
  const double* lengthscale;

  GPLVM_FORMULA double squared_length(Index q) const { return lengthscale[q] * lengthscale[q]; }
  GPLVM_FORMULA double pair_precision(Index m, Index k, Index q) const {
    return 1 / (squared_length(q) + (variance(m, q) + variance(k, q)));
  }
};

/// M x Q
struct WindowVariances {
  ConstView log_width;
  View out;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index m, Index q) const { out(m, q) = exp(2 * log_width(m, q)); }
};

/// M x Q. Adds the gradients by the centres and variances to that of the inducing rows.
struct WindowChainRule {
  ConstView variance;
  ConstView d_center;
  ConstView d_variance;
  View d_inducing;

  GPLVM_FORMULA void operator()(Index m, Index q) const {
    d_inducing(m, q) += d_center(m, q);
    d_inducing(m, variance.cols + q) += 2 * variance(m, q) * d_variance(m, q);
  }
};

/// M x rows: the derivative of k(u_m, x_n) along one dimension, to which every member belongs.
struct GaussianSlopes {
  ConstView features;
  const double* positions;
  ConstView center;
  const double* lengthscale;
  ConstView variance;  ///< Left out for inducing points.
  View out;

  struct Line {
    const double* features;
    const double* positions;
    double center;
    double precision;
    double* out;

    GPLVM_FORMULA void operator()(Index, Index n) const {
      out[n] = features[n] * precision * (center - positions[n]);
    }
  };
  GPLVM_FORMULA Line for_row(Index m) const {
    const double spread = *lengthscale * *lengthscale + (variance.given() ? variance(m, 0) : 0);
    return {features.row(m), positions, center(m, 0), 1 / spread, out.row(m)};
  }
  GPLVM_FORMULA void operator()(Index m, Index n) const { for_row(m)(m, n); }
};

/// M x M
struct WindowCovariance {
  Windows windows;
  const double* signal_variance;
  View out;

  Index cost() const { return 30 + 8 * windows.center.cols; }
  GPLVM_FORMULA void operator()(Index m, Index k) const {
    double shrinkage = 1;
    double exponent = 0;
    for (Index q = 0; q < windows.center.cols; ++q) {
      const double precision = windows.pair_precision(m, k, q);
      const double gap = windows.center(m, q) - windows.center(k, q);
      shrinkage *= windows.squared_length(q) * precision;
      exponent -= gap * gap * precision / 2;
    }
    out(m, k) = *signal_variance * sqrt(shrinkage) * exp(exponent);
  }
};

/// M x Q. `weight` is (cotangent + its transpose) * covariance. Replaces all three outputs, of
/// which `d_lengthscale` is Q x M and still has to be summed over m.
struct WindowCovarianceVjp {
  Windows windows;
  ConstView weight;
  View d_center;
  View d_variance;
  View d_lengthscale;

  Index cost() const { return 8 * weight.rows; }
  GPLVM_FORMULA void operator()(Index m, Index q) const {
    double total = 0;
    double pull = 0;
    double by_spread = 0;
    for (Index k = 0; k < weight.rows; ++k) {
      const double precision = windows.pair_precision(m, k, q);
      const double rate = (windows.center(k, q) - windows.center(m, q)) * precision;
      total += weight(m, k);
      pull += weight(m, k) * rate;
      by_spread += weight(m, k) * (rate * rate - precision) / 2;
    }
    d_center(m, q) = pull;
    d_variance(m, q) = by_spread;
    d_lengthscale(q, m) = total / (2 * windows.lengthscale[q]) + by_spread * windows.lengthscale[q];
  }
};

}  // namespace gplvm
