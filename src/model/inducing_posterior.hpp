#pragma once

#include "backend/backend.hpp"
#include "formulas/catalogues/bounds.hpp"
#include "gplvm/model.hpp"
#include "gplvm/ops.hpp"

namespace gplvm {

/// M x D
struct InducingMeans {
  ConstView plain;
  ConstView weighted;  ///< beta_d m_d, which is the data term's gradient by b.
};

/// The data term's gradient by A, for complete data. `covariance` holds the lower triangle of
/// sum_d beta_d S_d, and is overwritten.
void find_gradient_of_a(Backend& backend, const double* beta, const InducingMeans& means,
                        View covariance, View out);

/// q(v_d) = N(m_d, S_d) for every column, from one factorisation; see formulas/bound.hpp.
class InducingPosterior {
 public:
  /// `beta` holds one noise precision per column, and is read at every call.
  InducingPosterior(Backend& backend, Index inducing_count, Index columns, const double* beta,
                    bool shared_noise);

  /// S_d = (I + beta_d A)^-1 and m_d = beta_d S_d b_d, the best for these statistics.
  void set_optimal(const Statistics<double>& statistics);

  /// The expected squared error of each column over the rows in `statistics`.
  void expected_errors(const Statistics<double>& statistics, const PlainErrors& plain,
                       double* out) const;

  void gradient_of_a(View out) const;

  void write(Model& model) const;

  InducingMeans means() const { return {mean_, weighted_mean_}; }
  /// M values that add up to sum_d KL(q(v_d) || N(0, I)).
  ConstView divergence() const { return divergence_; }

 private:
  Backend& backend_;
  Buffer<> basis_;
  Buffer<> eigenvalues_;
  PosteriorSpectrum spectrum_;
  Buffer<> mean_;
  Buffer<> weighted_mean_;
  Buffer<> weighted_spectrum_;  // sum_d beta_d s_d
  Buffer<> divergence_;
};

}  // namespace gplvm
