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

  /// rbf_statistics of the training data with unit weights. With beta_d = 1 / noise_variance_d,
  /// the whitened inducing values have covariance S_d = (I + beta_d A)^-1 and mean beta_d S_d b_d.
  Matrix statistic_a;  ///< M x M
  Matrix statistic_b;  ///< M x D

  double elbo = 0;                 ///< Total nats, in the data's own units.
  std::vector<double> elbo_trace;  ///< One value per progress report.

  std::vector<std::string> column_names;  ///< D, or none
  std::vector<LabelColumn> labels;        ///< Each with N values

  /// The inverse lengthscales.
  std::vector<double> relevance() const;
  /// Per latent dimension. Near 1, the prior's variance, the dimension is unused.
  std::vector<double> median_latent_variance() const;
  /// The noise variance in the data's own units: one value if all columns share it, else D.
  std::vector<double> noise_in_data_units() const;
  /// Throws InvalidArgument, naming the member, if shapes disagree or a value is out of range.
  void validate() const;

  bool operator==(const Model&) const = default;
};

}  // namespace gplvm
