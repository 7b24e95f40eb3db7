// PCA, probabilistic PCA and kernel PCA. Arguments and results are in host memory; the context says
// where the work is done. The data must have no holes and no weights.
#pragma once

#include <vector>

#include "gplvm/kernel.hpp"
#include "gplvm/predict.hpp"

namespace gplvm {

/// Variances are divided by N, as maximum likelihood has them.
struct GPLVM_API Pca {
  std::vector<double> mean;       ///< D
  Matrix components;              ///< K x D, orthonormal. Each one's largest element is positive.
  std::vector<double> variances;  ///< K, descending.
  double total_variance = 0;

  /// Of probabilistic PCA: the mean variance of the directions that are left out. So that every row
  /// has a density, it is at least 1e-12 of the total.
  double noise_variance() const;
  /// K x D. Probabilistic PCA takes a row to be mean + x loadings + noise, with x ~ N(0, I).
  Matrix loadings() const;
  void validate() const;
};

/// `count` is from 1 to the smaller of N and D.
GPLVM_API Pca fit_pca(Context& context, const Data& data, Index count);
/// N x K: the scores of rows that the fit need not have seen.
GPLVM_API Matrix transform(Context& context, const Pca& pca, const Data& data);

/// Rows under probabilistic PCA.
struct PpcaPosterior {
  Matrix mean;                         ///< N x K
  std::vector<double> variance;        ///< K: the covariance is diagonal, and alike for all rows.
  std::vector<double> log_likelihood;  ///< N
};
GPLVM_API PpcaPosterior ppca_posterior(Context& context, const Pca& pca, const Data& data);

struct GPLVM_API KernelPca {
  Kernel kernel;
  Matrix inputs;                    ///< N x D
  std::vector<double> eigenvalues;  ///< K, descending, of the centred kernel matrix.
  Matrix eigenvectors;              ///< K x N. Each one's largest element is positive.
  std::vector<double> mean_kernel;  ///< N: each input's mean covariance with all of them.

  /// N x K: those of the training rows.
  Matrix scores() const;
  void validate() const;
};

/// `count` is from 1 to N. A list of the kernel's parameters may hold one value for all, or none:
/// every lengthscale is then the root of the rows' total variance.
GPLVM_API KernelPca fit_kernel_pca(Context& context, MatrixView<const double> data, Index count,
                                   const Kernel& kernel = {});
/// rows x K
GPLVM_API Matrix transform(Context& context, const KernelPca& pca, MatrixView<const double> data);

}  // namespace gplvm
