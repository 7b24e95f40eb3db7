// The evidence lower bound and its gradient, in the stages that both optimisers are built from:
//
//   set_parameters -> collect -> posterior().set_optimal -> evaluate -> backward
//
// With q(v) set from the statistics of all rows this is the collapsed bound, and since that q(v) is
// a maximum, holding it fixed gives the collapsed bound's gradient too. No stage waits for the
// device, and a failed factorisation shows as NaN.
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
  Latents<const double> latents;
  Latents<const double> gradient;
};

class Bound {
 public:
  Bound(Backend& backend, const Observations& observations, const ParameterLayout& layout, double jitter,
        Workers workers = {});

  /// The flat vector is read again by later stages.
  void set_parameters(const double* flat);
  /// Replaces statistics() by those of these rows.
  void collect(RowSet rows);
  /// Writes the bound for all rows, in standardised units, as the collected ones estimate it.
  void evaluate(double* out);
  /// Writes the gradient by the globals of the collected rows' data term, and hands on the latents'.
  void backward(double* d_globals, const std::function<void(const LatentChunk&)>& on_chunk);

  /// The first four stages over all rows. Waits, and gives the bound in the data's own units.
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
