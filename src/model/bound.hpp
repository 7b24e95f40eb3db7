// The evidence lower bound and its gradient, in the stages that both optimisers are built from:
//
//   collapsed:  set_parameters -> collect -> posterior().set_optimal -> evaluate -> backward
//   SVI:        set_parameters -> posterior().set_optimal -> collect_and_backward -> evaluate
//
// In the first, q(v) is at a maximum, so holding it fixed gives the collapsed bound's gradient. In
// the second it is known before the rows are seen, so one pass does both directions. No stage waits
// for the device, and a failed factorisation shows as NaN.
#pragma once

#include <functional>

#include "backend/backend.hpp"
#include "gplvm/ops.hpp"
#include "model/inducing_posterior.hpp"
#include "model/observations.hpp"
#include "model/parameters.hpp"
#include "model/row_statistics.hpp"
#include "ops/statistics.hpp"

namespace gplvm {

/// How workers that each hold some of the rows are joined. By default there is one.
struct Workers {
  Index all_rows = 0;  ///< Over all workers; 0 for this worker's rows.
  /// Replaces a vector in the back end's memory by its sum over the workers.
  std::function<void(View)> sum = [](View) {};
};

/// One chunk's latents, and the data term's gradient by them.
struct LatentChunk {
  RowSet rows;
  const StatisticsChunk& values;
  Latents<const double> gradient;
};
using OnChunk = std::function<void(const LatentChunk&)>;

class Bound {
 public:
  Bound(Backend& backend, const Observations& observations, const ParameterLayout& layout,
        double jitter, Workers workers = {});

  /// The flat vector is read again by later stages.
  void set_parameters(const double* flat);
  /// Replaces statistics() by those of these rows.
  void collect(RowSet rows);
  /// Writes the bound for all rows, in standardised units, as the collected ones estimate it.
  void evaluate(double* out);
  /// Writes the gradient by the kernel's parameters of the collected rows' data term, and hands on
  /// the latents'.
  void backward(double* d_globals, const OnChunk& on_chunk);
  void collect_and_backward(RowSet rows, double* d_globals, const OnChunk& on_chunk);
  /// After evaluate: the gradient by the noises.
  void noise_gradient(double* d_globals);

  /// The stages up to evaluate, over all rows. Waits, and gives the bound in the data's own units.
  double collapsed(const double* flat);
  /// After collapsed: the gradient by the whole flat vector.
  void collapsed_gradient(double* out);

  Backend& backend() const { return backend_; }
  const ParameterLayout& layout() const { return layout_; }
  double log_jacobian() const { return observations_.log_jacobian(); }
  const RowStatistics& statistics() const { return statistics_; }
  InducingPosterior& posterior() { return posterior_; }
  Rbf<const double> kernel() const;
  ConstView whitener() const { return whitener_; }
  const double* beta() const { return hyperparameters_.data + layout_.dims + 1; }

 private:
  template <class Visit>
  void for_each_collected_chunk(Visit visit);
  void start_collecting(RowSet rows);
  void add_plain_sums(const StatisticsChunk& chunk);
  void finish_collecting(StatisticsSum& sum);
  void backward(StatisticsSum* sum, double* d_globals, const OnChunk& on_chunk);
  void add_prior_gradient(StatisticsVjp& vjp, RbfGradientSum& d_kernel);

  Backend& backend_;
  const Observations& observations_;
  ParameterLayout layout_;
  double jitter_;
  Workers workers_;
  const double* flat_ = nullptr;
  RowSet collected_;
  RowSet loaded_;  // What the chunk buffers hold.

  Buffer<> hyperparameters_;  // Lengthscales, signal variance, betas.
  Buffer<> prior_;            // k(Z, Z), without the jitter.
  Buffer<> whitener_;
  RowStatistics statistics_;
  InducingPosterior posterior_;
  Buffer<> errors_;
  Buffer<> chunk_y_;
  Buffer<> chunk_mean_;
  Buffer<> chunk_variance_;
  Buffer<> chunk_divergence_;
};

}  // namespace gplvm
