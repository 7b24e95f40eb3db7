// The fused operations and their vector-Jacobian products (vjp).
//
// Every pointer is in the context's memory, and work is queued on its stream. Outputs are replaced
// and must not overlap inputs. Each struct appears with const elements as an input or a cotangent,
// and with mutable elements as an output or a gradient. The workspace does not grow with N.
//
// An operation never waits for a GPU. So there a value out of range, such as a negative variance,
// is reported by the context's next synchronize or copy_to_host. All else is refused at once.
#pragma once

#include <span>

#include "gplvm/context.hpp"
#include "gplvm/export.hpp"
#include "gplvm/matrix.hpp"

namespace gplvm {

inline constexpr Index kMaxLatentDim = 256;
inline constexpr Index kMaxInducing = 8192;

/// k(x, z) = signal_variance * exp(-1/2 sum_q (x_q - z_q)^2 / lengthscale_q^2) at M inputs z.
template <class T>
struct Rbf {
  MatrixView<T> inducing;        ///< M x Q
  std::span<T> lengthscale;      ///< Q
  T* signal_variance = nullptr;  ///< One value, in the context's memory like the rest.
};

/// q(x_n) = N(mean_n, diag variance_n).
template <class T>
struct Latents {
  MatrixView<T> mean;      ///< N x Q
  MatrixView<T> variance;  ///< N x Q. Leave it out for points, and then its gradient too.
};

/// Each member may be left out: as an output it is not computed, and as a cotangent it is zero.
template <class T>
struct Psi {
  std::span<T> psi0;   ///< N:      E k(x_n, x_n)
  MatrixView<T> psi1;  ///< N x M:  E k(x_n, Z)
  MatrixView<T> psi2;  ///< M x M:  sum_n E k(Z, x_n) k(x_n, Z). A cotangent need not be symmetric.
};

/// As a gradient, each member may be left out.
template <class T>
struct StatisticsInputs {
  MatrixView<T> y;       ///< N x D
  std::span<T> weights;  ///< N, of any sign. Left out, every row has weight 1.
  MatrixView<T> chol;    ///< M x M: L. Its upper triangle is not read and has a zero gradient.
};

template <class T>
struct Statistics {
  MatrixView<T> a;  ///< M x M:  L^-1 (sum_n weights_n Psi2_n) L^-T
  MatrixView<T> b;  ///< M x D:  L^-1 sum_n weights_n Psi1_n^T y_n
};

/// out (N x M) = k(x, Z).
GPLVM_API void rbf_kernel(Context& context, MatrixView<const double> x,
                          const Rbf<const double>& kernel, MatrixView<double> out);
GPLVM_API void rbf_kernel(Context& context, MatrixView<const float> x,
                          const Rbf<const float>& kernel, MatrixView<float> out);

/// `out` is what rbf_kernel gave.
GPLVM_API void rbf_kernel_vjp(Context& context, MatrixView<const double> x,
                              const Rbf<const double>& kernel, MatrixView<const double> out,
                              MatrixView<const double> d_out, MatrixView<double> d_x,
                              const Rbf<double>& d_kernel);
GPLVM_API void rbf_kernel_vjp(Context& context, MatrixView<const float> x,
                              const Rbf<const float>& kernel, MatrixView<const float> out,
                              MatrixView<const float> d_out, MatrixView<float> d_x,
                              const Rbf<float>& d_kernel);

GPLVM_API void rbf_psi(Context& context, const Latents<const double>& latents,
                       const Rbf<const double>& kernel, const Psi<double>& out);
GPLVM_API void rbf_psi(Context& context, const Latents<const float>& latents,
                       const Rbf<const float>& kernel, const Psi<float>& out);

GPLVM_API void rbf_psi_vjp(Context& context, const Latents<const double>& latents,
                           const Rbf<const double>& kernel, const Psi<const double>& d_out,
                           const Latents<double>& d_latents, const Rbf<double>& d_kernel);
GPLVM_API void rbf_psi_vjp(Context& context, const Latents<const float>& latents,
                           const Rbf<const float>& kernel, const Psi<const float>& d_out,
                           const Latents<float>& d_latents, const Rbf<float>& d_kernel);

/// Both of the above, where the cotangents do not depend on the values, as in an SVI step. The CPU
/// then takes each exponential once.
GPLVM_API void rbf_psi_and_vjp(Context& context, const Latents<const double>& latents,
                               const Rbf<const double>& kernel, const Psi<const double>& d_out,
                               const Psi<double>& out, const Latents<double>& d_latents,
                               const Rbf<double>& d_kernel);
GPLVM_API void rbf_psi_and_vjp(Context& context, const Latents<const float>& latents,
                               const Rbf<const float>& kernel, const Psi<const float>& d_out,
                               const Psi<float>& out, const Latents<float>& d_latents,
                               const Rbf<float>& d_kernel);

/// The whitened statistics, accurate where whitening a summed Psi2 is not.
GPLVM_API void rbf_statistics(Context& context, const Latents<const double>& latents,
                              const Rbf<const double>& kernel,
                              const StatisticsInputs<const double>& inputs,
                              const Statistics<double>& out);

/// `out` is what rbf_statistics gave; it is read only for the gradient of chol, which is treated as
/// an input of its own, independent of the kernel.
GPLVM_API void rbf_statistics_vjp(Context& context, const Latents<const double>& latents,
                                  const Rbf<const double>& kernel,
                                  const StatisticsInputs<const double>& inputs,
                                  const Statistics<const double>& out,
                                  const Statistics<const double>& d_out,
                                  const Latents<double>& d_latents, const Rbf<double>& d_kernel,
                                  const StatisticsInputs<double>& d_inputs);

}  // namespace gplvm
