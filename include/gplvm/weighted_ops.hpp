// Operations in which every entry of the data has a weight of its own, in float64. The conventions
// of gplvm/ops.hpp hold. Symmetric M x M matrices are packed: the lower triangle, row by row, in
// P = M (M + 1) / 2 values. A packed cotangent or gradient is that of those P values.
#pragma once

#include <optional>

#include "gplvm/data.hpp"
#include "gplvm/ops.hpp"

namespace gplvm {

/// For these operations, and so for predictions and full covariances. A row takes M^2 workspace.
inline constexpr Index kMaxWeightedInducing = 2048;

/// Which entries an operation covers. An array of "entries" is N x D without a pattern. With one it
/// is 1 x (its number of entries), and the work follows that number, as do up to two arrays of
/// workspace. A pattern's arrays are in the context's memory, and on a GPU their contents are
/// trusted.
using EntryPattern = std::optional<SparsePattern>;

/// As a gradient, each member may be left out.
template <class T>
struct WeightedInputs {
  MatrixView<T> y;  ///< Entries. One whose weight is zero is not read, and may hold NaN.
  MatrixView<T>
      weights;         ///< Entries, of any sign. One that is zero gets a gradient as if y were 0.
  MatrixView<T> chol;  ///< M x M: L
};

template <class T>
struct WeightedStatistics {
  MatrixView<T> a;  ///< D x P:  L^-1 (sum_n weights_nd Psi2_n) L^-T
  MatrixView<T> b;  ///< D x M:  L^-1 sum_n weights_nd y_nd Psi1_n^T
};

/// Column d's whitened inducing values are N(mean_d, covariance_d).
template <class T>
struct InducingValues {
  MatrixView<T> mean;        ///< D x M
  MatrixView<T> covariance;  ///< D x P
};

/// The mean and variance of each entry's function value, under both q(x_n) and q(v_d).
template <class T>
struct EntryMoments {
  MatrixView<T> mean;      ///< Entries
  MatrixView<T> variance;  ///< Entries; never negative.
};

/// The gradients of what a prediction depends on. `chol` may be left out.
struct PredictionGradients {
  Latents<double> latents;
  Rbf<double> kernel;
  MatrixView<double> chol;
  InducingValues<double> values;
};

GPLVM_API void rbf_weighted_statistics(Context& context, const Latents<const double>& latents,
                                       const Rbf<const double>& kernel, const EntryPattern& pattern,
                                       const WeightedInputs<const double>& inputs,
                                       const WeightedStatistics<double>& out);

/// `out` is what rbf_weighted_statistics gave; it is read only for the gradient of chol.
GPLVM_API void rbf_weighted_statistics_vjp(
    Context& context, const Latents<const double>& latents, const Rbf<const double>& kernel,
    const EntryPattern& pattern, const WeightedInputs<const double>& inputs,
    const WeightedStatistics<const double>& out, const WeightedStatistics<const double>& d_out,
    const Latents<double>& d_latents, const Rbf<double>& d_kernel,
    const WeightedInputs<double>& d_inputs);

/// The adjoint of the statistics.
GPLVM_API void rbf_predict(Context& context, const Latents<const double>& latents,
                           const Rbf<const double>& kernel, const EntryPattern& pattern,
                           MatrixView<const double> chol,
                           const InducingValues<const double>& values,
                           const EntryMoments<double>& out);

/// `out` is what rbf_predict gave; only its mean is read.
GPLVM_API void rbf_predict_vjp(Context& context, const Latents<const double>& latents,
                               const Rbf<const double>& kernel, const EntryPattern& pattern,
                               MatrixView<const double> chol,
                               const InducingValues<const double>& values,
                               const EntryMoments<const double>& out,
                               const EntryMoments<const double>& d_out,
                               const PredictionGradients& gradients);

/// out (N x M^2): row n is the whole square of Psi2_n, row by row. The operations above never store
/// this, so it is for code that must weigh the rows itself.
GPLVM_API void rbf_row_psi2(Context& context, const Latents<const double>& latents,
                            const Rbf<const double>& kernel, MatrixView<double> out);

/// The squares of `d_out` need not be symmetric.
GPLVM_API void rbf_row_psi2_vjp(Context& context, const Latents<const double>& latents,
                                const Rbf<const double>& kernel, MatrixView<const double> d_out,
                                const Latents<double>& d_latents, const Rbf<double>& d_kernel);

/// out (entries) = E log N(y | f, 1 / weight) for f with the given moments, and zero where the
/// weight is. Its gradient by the moments goes to `d_moments`, unless that is left out. Weights
/// must not be negative. Being element-wise, it takes arrays of any one shape.
GPLVM_API void gaussian_expected_log_likelihood(Context& context, MatrixView<const double> y,
                                                MatrixView<const double> weights,
                                                const EntryMoments<const double>& moments,
                                                MatrixView<double> out,
                                                const EntryMoments<double>& d_moments = {});

}  // namespace gplvm
