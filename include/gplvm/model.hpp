#pragma once

#include <string>
#include <vector>

#include "gplvm/choices.hpp"
#include "gplvm/data.hpp"
#include "gplvm/export.hpp"
#include "gplvm/kernel.hpp"
#include "gplvm/matrix.hpp"

namespace gplvm {

/// A fitted GPLVM, in host memory. Under a Gaussian or Student-t likelihood it models the
/// standardised data (y_nd - offset_d - row_offset_n) / scale_d, and its variances and statistics
/// are in those units. Otherwise the offsets are added to the log or log odds, and the scales
/// are 1.
///
/// The kernel has Q + C inputs: the latents, and then the covariates.
struct GPLVM_API Model {
  Matrix latent_mean;      ///< N x (Q + C)
  Matrix latent_variance;  ///< N x (Q + C). It is zero for a point.
  Matrix inducing;         ///< M x (Q + C)
  Kernel kernel;
  double jitter =
      1e-8;  ///< k(Z, Z) gets this share of the kernel's first variance on its diagonal.
  /// One value, or D. For Student-t it is the squared scale, and for the negative binomial the
  /// dispersion. Bernoulli and Poisson do not read it.
  std::vector<double> noise_variance;
  std::vector<double> offset;  ///< D
  std::vector<double> scale;   ///< D
  /// The geometric mean of the training entries' weights. noise_variance is that of an entry with
  /// this weight, and it is the weight of an entry that is given none.
  double typical_weight = 1;

  /// Column d's whitened inducing values are N(m_d, S_d), and S_d has one of two forms. The members
  /// of the other are empty.
  Matrix inducing_mean;  ///< D x M
  /// S_d = basis^T diag(row d of spectrum) basis.
  Matrix basis;     ///< M x M
  Matrix spectrum;  ///< D x M, or 1 x M if all columns share it
  /// S_d is row covariance_of[d] of `covariances`: its lower triangle, row by row.
  Matrix covariances;                ///< groups x M (M + 1) / 2
  std::vector<Index> covariance_of;  ///< D

  double elbo = 0;                 ///< Total nats, in the data's own units.
  std::vector<double> elbo_trace;  ///< One value per progress report.

  /// The observed entries of training data that had holes, in their own units, so that the table
  /// can be imputed from the model alone. fit() leaves it empty, with no rows; the CLI sets it.
  SparseMatrix observed;
  std::vector<std::string> column_names;  ///< D, or none
  std::vector<LabelColumn> labels;        ///< Each with N values

  Latent latent = Latent::bayesian;
  Index covariate_count = 0;
  Matrix latent_covariance;  ///< If full: N x Q (Q + 1) / 2, the lower triangles row by row.
  Matrix inducing_window;    ///< M x (Q + C) widths, if the inducing variables have windows.
  Index encoder_width = 0;
  std::vector<double> encoder;  ///< Its weights; see docs/model-format.md.
  double time_scale = 0;        ///< Of the prior over time, if there is one.

  Likelihood likelihood = Likelihood::gaussian;
  double degrees_of_freedom = 4;  ///< For Student-t.
  /// N x 2, or empty: each row's offset, which includes log(exposure / typical_exposure), and the
  /// variance of its learnt part.
  Matrix row_offset;
  double row_shrinkage = 0;  ///< If row offsets were learnt: the entries that their prior is worth.
  double typical_exposure = 0;  ///< The geometric mean of the exposures, if there were any.

  Index latent_dim() const { return inducing.cols - covariate_count; }
  /// Of each input to the kernel: for a single RBF, the inverse lengthscales.
  std::vector<double> relevance() const;
  /// Per latent dimension. Near 1, the prior's variance, the dimension is unused.
  std::vector<double> median_latent_variance() const;
  /// The noise variance at weight 1, in the data's own units: one value if all columns share it,
  /// else D. None if the likelihood has no noise.
  std::vector<double> noise_in_data_units() const;
  /// Throws InvalidArgument, naming the member, if shapes disagree or a value is out of range.
  void validate() const;

  bool operator==(const Model&) const = default;
};

}  // namespace gplvm
