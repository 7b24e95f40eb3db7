#pragma once

#include "gplvm/model.hpp"
#include "model/prior.hpp"
#include "ops/weighted_statistics.hpp"

namespace gplvm {

/// A model's map from latents to standardised data, on a back end. It holds workspace.
class Decoder {
 public:
  Decoder(Backend& backend, const Model& model);

  const Prior& prior() const { return prior_; }
  ConstView mean() const { return mean_; }
  ConstView basis() const { return basis_; }
  ConstView spectrum() const { return spectrum_; }
  const RowTerms& terms() const { return terms_; }
  ColumnCoefficients& coefficients() { return coefficients_; }
  /// Writes at least the lower triangle of sum_d beta_d S_d.
  void sum_covariances(View out) const;

 private:
  const Prior& set_prior();
  void write_covariances(Index first, View out) const;

  Backend& backend_;
  Buffer<> globals_;
  Buffer<> mean_;
  Buffer<> basis_;
  Buffer<> spectrum_;
  Buffer<> covariances_;
  Buffer<Index> covariance_of_;
  Prior prior_;
  RowTerms terms_;
  ColumnCoefficients coefficients_;
};

}  // namespace gplvm
