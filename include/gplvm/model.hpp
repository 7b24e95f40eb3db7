#pragma once

#include <string>
#include <vector>

#include "gplvm/data.hpp"
#include "gplvm/export.hpp"
#include "gplvm/matrix.hpp"

namespace gplvm {

/// A fitted Bayesian GPLVM with an RBF kernel, in host memory. It models the standardised data
/// (y_nd - offset_d) / scale_d, and its variances and statistics are in those units.
struct GPLVM_API Model {
  Matrix latent_mean;               ///< N x Q
  Matrix latent_variance;           ///< N x Q
  Matrix inducing;                  ///< M x Q
  std::vector<double> lengthscale;  ///< Q
  double signal_variance = 1;
  double jitter = 1e-8;                ///< k(Z, Z) gets jitter * signal_variance on its diagonal.
  std::vector<double> noise_variance;  ///< One value, or D
  std::vector<double> offset;          ///< D
  std::vector<double> scale;           ///< D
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

  /// The inverse lengthscales.
  std::vector<double> relevance() const;
  /// Per latent dimension. Near 1, the prior's variance, the dimension is unused.
  std::vector<double> median_latent_variance() const;
  /// The noise variance at weight 1, in the data's own units: one value if all columns share it,
  /// else D.
  std::vector<double> noise_in_data_units() const;
  /// Throws InvalidArgument, naming the member, if shapes disagree or a value is out of range.
  void validate() const;

  bool operator==(const Model&) const = default;
};

}  // namespace gplvm
