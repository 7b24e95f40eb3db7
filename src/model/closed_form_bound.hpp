// A bound whose expectations are in closed form, so that the best q(v) follows from statistics:
//
//   collapsed:  set_parameters -> collect -> set_optimal -> evaluate -> backward
//   SVI:        set_parameters -> set_optimal -> collect_and_backward -> evaluate
//
// In the first, q(v) is at a maximum, so holding it fixed gives the collapsed bound's gradient. In
// the second it comes from a running average, so one pass over a batch does both directions.
#pragma once

#include "model/bound.hpp"
#include "model/latent_step.hpp"

namespace gplvm {

/// One chunk, with the data term's gradient by its latents.
struct LatentChunk {
  const Rows& rows;
  const StatisticsChunk& values;
  Latents<double> gradient;
};

class ClosedFormBound : public Bound {
 public:
  using OnChunk = std::function<void(const LatentChunk&)>;

  /// Replaces statistics() by those of these rows.
  void collect(RowSet rows);
  /// From a vector laid out like statistics().
  virtual void set_optimal(double* statistics) = 0;
  /// Writes the gradient by the kernel of the collected rows' data term, and hands on the latents'.
  void backward(double* d_globals, const OnChunk& on_chunk) { pass(false, d_globals, on_chunk); }
  void collect_and_backward(RowSet rows, double* d_globals, const OnChunk& on_chunk);

  /// The stages up to evaluate, over all rows. Waits, and gives the bound in the data's own units.
  double collapsed(const double* flat);
  /// After collapsed: the gradient by the whole flat vector.
  void collapsed_gradient(double* out);
  /// For points: sets the spreads in a flat vector from the curvature there.
  void estimate_spreads(double* parameters);

  /// A and b in one vector. Both are sums over rows.
  View statistics() const { return statistics_; }

  void start_svi(RowSet sample) override;
  void svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                double* d_globals) override;
  void update_posterior(const SviClock* clock) override;
  void visit_state(StateVisitor& state) override { state.shared("statistics", *average_); }
  void finish(const double* flat, Model& model) override;

 protected:
  ClosedFormBound(const BoundSetting& setting, Index width, Index statistics_size,
                  std::optional<Index> private_values = {})
      : Bound(setting, width, private_values), statistics_(backend_, 1, statistics_size) {}

  /// Goes over the collected rows: forward if `collecting`, and backward if `d_globals` is not
  /// null.
  virtual void pass(bool collecting, double* d_globals, const OnChunk& on_chunk) = 0;
  using FindCurvatures = std::function<void(const LatentChunk&, View out)>;
  /// After set_optimal: calls `use` with the means to find any chunk's curvatures.
  virtual void with_curvatures(const std::function<void(const FindCurvatures&)>& use) = 0;
  virtual void write_posterior(Model& model) = 0;

 private:
  using OnSteps = std::function<void(const LatentMover&, RowSet, const NewtonSteps&)>;
  void pass_with_steps(bool collecting, double* parameters, double* d_globals,
                       const OnSteps& on_steps);

  Buffer<> statistics_;
  std::optional<Buffer<>> average_;
};

}  // namespace gplvm
