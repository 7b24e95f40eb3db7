// Closed forms for k = rbf + linear + bias + white at x ~ N(mu, diag s). With u = (x, 1), the
// linear and bias terms are k(z_m, x) = Phi_m . u, where Phi_mk = c_k (z_m, 1)_k. Their cross term
// with the RBF's features r follows from
//
//   E[r_m x_q] = Psi1_m (mu_q (1 - g_q) + g_q z_mq),      g_q = s_q / (s_q + l_q^2).
#pragma once

#include "formulas/common.hpp"

namespace gplvm {

/// The kernel's terms, gathered: Q lengthscales, the RBF's variance, Q + 1 values of c, and white.
template <class T>
struct Gathered {
  T* data;
  Index dims;

  static constexpr Index size(Index dims) { return 2 * dims + 3; }
  GPLVM_FORMULA T* lengthscale() const { return data; }
  GPLVM_FORMULA T* rbf_variance() const { return data + dims; }
  GPLVM_FORMULA T* c() const { return data + dims + 1; }
  GPLVM_FORMULA T* white() const { return data + 2 * dims + 2; }
};

/// One contribution to a gathered value: parameters[factor] / parameters[length]^2.
struct GatherLink {
  Index target;
  Index factor;
  Index length;  ///< Negative for none.
};

/// 1 x Gathered::size. The RBF is flat along a dimension that it does not act on.
struct GatherParameters {
  MatrixView<const GatherLink> links;
  const double* parameters;
  Gathered<double> out;

  GPLVM_FORMULA void operator()(Index, Index j) const {
    double total = 0;
    for (Index i = 0; i < links.cols; ++i) {
      const GatherLink& link = links(0, i);
      const double length = link.length < 0 ? 1 : parameters[link.length];
      if (link.target == j) total += parameters[link.factor] / (length * length);
    }
    out.data[j] = j < out.dims && total == 0 ? 1e50 : total;
  }
};

/// 1 x the kernel's parameters
struct GatherParametersVjp {
  MatrixView<const GatherLink> links;
  const double* parameters;
  const double* d_gathered;
  double* d_parameters;

  GPLVM_FORMULA void operator()(Index, Index j) const {
    for (Index i = 0; i < links.cols; ++i) {
      const GatherLink& link = links(0, i);
      const double length = link.length < 0 ? 1 : parameters[link.length];
      const double by_factor = d_gathered[link.target] / (length * length);
      if (link.factor == j) d_parameters[j] += by_factor;
      if (link.length == j) d_parameters[j] -= 2 * by_factor * parameters[link.factor] / length;
    }
  }
};

/// M x (Q + 1)
struct AffineFeatures {
  ConstView inducing;
  const double* c;
  View out;

  GPLVM_FORMULA void operator()(Index m, Index k) const {
    out(m, k) = c[k] * (k < inducing.cols ? inducing(m, k) : 1);
  }
};

/// A chunk's feature-major arrays.
struct AffineRows {
  View mean;      ///< Q + 1: E u
  View variance;  ///< Q
  View cross;     ///< 2 Q + 1: mu (1 - g), 1, and g.
  double* psi0;
};

/// 1 x rows
struct FindAffineRows {
  ConstView mean;
  ConstView variance;
  Gathered<const double> kernel;
  AffineRows out;

  Index cost() const { return 8 * mean.cols; }
  GPLVM_FORMULA void operator()(Index, Index n) const {
    const Index dims = mean.cols;
    double psi0 = *kernel.rbf_variance() + kernel.c()[dims] + *kernel.white();
    for (Index q = 0; q < dims; ++q) {
      const double g =
          variance(n, q) / (variance(n, q) + kernel.lengthscale()[q] * kernel.lengthscale()[q]);
      out.mean(q, n) = mean(n, q);
      out.variance(q, n) = variance(n, q);
      out.cross(q, n) = mean(n, q) * (1 - g);
      out.cross(dims + 1 + q, n) = g;
      psi0 += kernel.c()[q] * (mean(n, q) * mean(n, q) + variance(n, q));
    }
    out.mean(dims, n) = out.cross(dims, n) = 1;
    out.psi0[n] = psi0;
  }
};

/// Q x rows. Adds to the rows' gradients and to the lengthscales'.
struct AffineChainRule : WritesTransposed {
  AffineRows rows;
  const double* lengthscale;
  ConstView by_mean;
  ConstView by_cross;
  ConstView by_second_moment;  ///< (Q + 1) x (Q + 1)
  View d_mean;
  View d_variance;
  double* d_lengthscale;

  Index cost() const { return 8; }
  GPLVM_FORMULA double term(Index q, Index n) const {
    const Index of_g = d_mean.cols + 1 + q;
    const double g = rows.cross(of_g, n);
    const double by_g = (by_cross(of_g, n) - rows.mean(q, n) * by_cross(q, n)) /
                        (rows.variance(q, n) + lengthscale[q] * lengthscale[q]);
    d_mean(n, q) += by_mean(q, n) + by_cross(q, n) * (1 - g);
    d_variance(n, q) += by_g * (1 - g) + by_second_moment(q, q);
    return -2 * by_g * g * lengthscale[q];
  }
  GPLVM_FORMULA void store(Index q, double total) const { d_lengthscale[q] += total; }
};

/// M x (Q + 1). Carries Phi's gradient to the inducing inputs and to c.
struct AffineFeaturesVjp : ColumnSum {
  ConstView inducing;
  const double* c;
  ConstView d_features;
  View d_inducing;
  double* d_c;

  GPLVM_FORMULA double term(Index m, Index k) const {
    if (k == inducing.cols) return d_features(m, k);
    d_inducing(m, k) += c[k] * d_features(m, k);
    return d_features(m, k) * inducing(m, k);
  }
  GPLVM_FORMULA void store(Index k, double total) const { d_c[k] += total; }
};

}  // namespace gplvm
