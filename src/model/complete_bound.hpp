#pragma once

#include "model/closed_form_bound.hpp"
#include "model/inducing_posterior.hpp"
#include "ops/affine_statistics.hpp"

namespace gplvm {

/// For data with no holes: every column shares one A.
class CompleteBound final : public ClosedFormBound {
 public:
  explicit CompleteBound(const BoundSetting& setting);

  void set_optimal(double* statistics) override;
  /// A noise per column needs an eigendecomposition.
  bool can_be_recorded() const override { return layout_.noise_count == 1; }

 private:
  void pass(bool collecting, double* d_globals, const OnChunk& on_chunk) override;
  void with_curvatures(const std::function<void(const FindCurvatures&)>& use) override;
  void expected_errors(const PlainErrors& plain, double* out) override;
  ConstView inducing_divergence() const override { return posterior_.divergence(); }
  void write_posterior(Model& model) override { posterior_.write(model); }
  Statistics<double> split(double* statistics) const;

  InducingPosterior posterior_;
  Buffer<GatherLink> links_;  // None unless the kernel's closed form has more than a plain RBF.
};

}  // namespace gplvm
