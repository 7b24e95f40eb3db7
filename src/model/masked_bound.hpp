#pragma once

#include <vector>

#include "model/closed_form_bound.hpp"
#include "ops/weighted_statistics.hpp"

namespace gplvm {

/// For data with holes or weights: each group of columns has its own A and a full covariance.
class MaskedBound final : public ClosedFormBound {
 public:
  /// Columns of one group must share their weights and their noise. Groups count from 0.
  MaskedBound(const BoundSetting& setting, const std::vector<Index>& group_of);

  void set_optimal(double* statistics) override;

 private:
  void pass(bool collecting, double* d_globals, const OnChunk& on_chunk) override;
  void with_curvatures(const std::function<void(const FindCurvatures&)>& use) override;
  void expected_errors(const PlainErrors& plain, double* out) override;
  ConstView inducing_divergence() const override { return divergence_; }
  void write_posterior(Model& model) override;
  WeightedStatistics<double> split(double* statistics) const;

  Buffer<> covariances_;
  Buffer<> mean_;
  Buffer<> divergence_;
  Buffer<Index> group_lists_;
  ColumnGroups groups_;
  Buffer<std::int32_t> entry_groups_;  // For sparse data.
};

}  // namespace gplvm
