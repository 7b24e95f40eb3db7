// The bound under a Gaussian likelihood. Column d has the noise precision beta_d and the whitened
// inducing posterior N(m_d, S_d), with S_d = U^T diag(s_d) U for one basis U. Over n entries of
// unit weight,
//
//   error_d = y_d^T y_d + sum_n Psi0_n - tr A - 2 b_d^T m_d + m_d^T A m_d + tr(A S_d)
//   data term = sum_d (n log(beta_d / 2 pi) - beta_d error_d) / 2.
#pragma once

#include <numbers>

#include "formulas/elementary.hpp"

namespace gplvm {

/// In units of the standardised data's variance. It keeps I + beta A within reach of double.
inline constexpr double kNoiseFloor = 1e-6;

/// 1 x (the kernel's parameters + D). From logarithms to those parameters and one beta per column.
struct ConstrainHyperparameters {
  const double* logarithms;
  Index kernel_count;
  const double* noise_logarithms;
  bool shared_noise;
  double* out;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index, Index j) const {
    out[j] = j < kernel_count
                 ? exp(logarithms[j])
                 : 1 / (kNoiseFloor + exp(noise_logarithms[shared_noise ? 0 : j - kernel_count]));
  }
};

/// 1 x (the inducing inputs' size + the kernel's parameters). From the kernel's gradient to that of
/// the inducing inputs and logarithms.
struct UnconstrainGradient {
  const double* gradient;
  Index inducing_size;
  const double* constrained;
  double* out;

  GPLVM_FORMULA void operator()(Index, Index j) const {
    out[j] = gradient[j] * (j < inducing_size ? 1 : constrained[j - inducing_size]);
  }
};

/// M x M: I + beta A
struct PosteriorPrecision {
  ConstView a;
  const double* beta;
  View out;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    out(i, j) = *beta * a(i, j) + (i == j ? 1 : 0);
  }
};

/// The s_d above. With one noise U is an inverse Cholesky factor, and s_d is 1; with one per
/// column U holds A's eigenvectors.
struct PosteriorSpectrum {
  const double* eigenvalues;  ///< Null with one noise.
  const double* beta;

  GPLVM_FORMULA double operator()(Index j, Index d) const {
    return eigenvalues ? 1 / (1 + beta[d] * at_least(eigenvalues[j], 0.0)) : 1;
  }
};

/// M x D. Multiplies U b by beta_d s_d, and adds those factors up over the columns.
struct ShrinkProjection : RowSum {
  PosteriorSpectrum spectrum;
  View projection;
  double* factor_totals;

  GPLVM_FORMULA double term(Index j, Index d) const {
    const double factor = spectrum.beta[d] * spectrum(j, d);
    projection(j, d) *= factor;
    return factor;
  }
  GPLVM_FORMULA void store(Index j, double total) const { factor_totals[j] = total; }
};

/// M x D: each basis vector's share of sum_d KL(q(v_d) || N(0, I)).
struct InducingDivergence : RowSum {
  PosteriorSpectrum spectrum;
  ConstView basis;
  const double* squared_norms;
  ConstView mean;
  double* out;

  Index cost() const { return spectrum.eigenvalues ? 6 : 1; }
  GPLVM_FORMULA double term(Index j, Index d) const {
    const double squared_mean = mean(j, d) * mean(j, d);
    if (!spectrum.eigenvalues) return squared_mean;
    return squared_mean + spectrum(j, d) - 1 - plain_log(spectrum(j, d));
  }
  GPLVM_FORMULA void store(Index j, double total) const {
    if (!spectrum.eigenvalues) {
      total += static_cast<double>(mean.cols) * (squared_norms[j] - 1 - 2 * log(basis(j, j)));
    }
    out[j] = total / 2;
  }
};

/// The part of error_d that does not depend on q(v).
struct PlainErrors {
  const double* squares;
  const double* psi0;
  Index psi0_step;  ///< 0 when all columns share one total.

  GPLVM_FORMULA double operator()(Index d) const { return squares[d] + psi0[d * psi0_step]; }
};

/// M x D: error_d
struct ExpectedErrors : ColumnSum {
  PosteriorSpectrum spectrum;
  ConstView a;
  ConstView b;
  ConstView mean;
  ConstView a_mean;
  const double* rotated_a;  ///< The diagonal of U A U^T.
  PlainErrors plain;
  double* out;

  GPLVM_FORMULA double term(Index j, Index d) const {
    return mean(j, d) * (a_mean(j, d) - 2 * b(j, d)) + spectrum(j, d) * rotated_a[j] - a(j, j);
  }
  GPLVM_FORMULA void store(Index d, double total) const { out[d] = plain(d) + total; }
};

/// 1 x D. Each column's data term, and its gradient by beta_d.
struct GaussianColumnTerms {
  const double* beta;
  const double* errors;
  const double* counts;
  double* value;
  double* by_beta;

  Index cost() const { return 24; }
  GPLVM_FORMULA void operator()(Index, Index d) const {
    value[d] = (counts[d] * log(beta[d] / (2 * std::numbers::pi)) - beta[d] * errors[d]) / 2;
    by_beta[d] = (counts[d] / beta[d] - errors[d]) / 2;
  }
};

/// 1 x (D + the terms of the inducing values' KL). The bound for `all_rows` rows, as the rows in
/// the statistics estimate it.
struct TotalBound : RowSum {
  Index columns;
  const double* column_terms;
  const double* inducing_divergence;
  const double* latent_divergence;
  const double* row_count;
  double all_rows;
  double* out;

  GPLVM_FORMULA double term(Index, Index j) const {
    return j < columns ? column_terms[j] * all_rows / *row_count
                       : -inducing_divergence[j - columns];
  }
  GPLVM_FORMULA void store(Index, double total) const {
    *out = total - *latent_divergence * all_rows / *row_count;
  }
};

/// 1 x D with one noise, and D x 1 with one per column: the gradient of the noises' logarithms.
struct NoiseGradient : RowSum {
  const double* beta;
  const double* by_beta;
  double* out;

  GPLVM_FORMULA double term(Index i, Index j) const {
    const Index d = i + j;
    return -by_beta[d] * beta[d] * (1 - beta[d] * kNoiseFloor);
  }
  GPLVM_FORMULA void store(Index i, double total) const { out[i] = total; }
};

}  // namespace gplvm
