// The evidence lower bound and its gradient: what its forms share, and what SVI needs of each.
// No stage waits for the device, and a failed factorisation shows as NaN.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "formulas/catalogues/training.hpp"
#include "gplvm/model.hpp"
#include "model/observations.hpp"
#include "model/prior.hpp"
#include "model/state.hpp"

namespace gplvm {

struct BoundSetting {
  Backend& backend;
  const Observations& observations;
  ParameterLayout layout;
  double jitter;
};

/// A chunk of rows with their latents.
struct Rows {
  RowSet set;
  Latents<const double> latents;
  const Tile& tile;
};

class Bound {
 public:
  virtual ~Bound() = default;

  /// The flat vector is read again by later stages.
  void set_parameters(const double* flat);
  /// Writes the bound for all rows, in standardised units, as the last rows collected estimate it.
  void evaluate(double* out);
  /// After evaluate: the gradient by the noises.
  void noise_gradient(double* d_globals);

  /// Sets q(v) from a sample of the rows.
  virtual void start_svi(RowSet sample) = 0;
  /// Collects a batch, moves its latents, and writes its data term's gradient by the kernel.
  virtual void svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                        double* d_globals) = 0;
  /// After evaluate: moves q(v) towards the batch.
  virtual void update_posterior(const SviClock* clock) = 0;
  /// Work between groups of steps, which may wait for the device.
  virtual void refresh() {}
  virtual bool can_be_recorded() const { return true; }
  /// After start_svi: lists every array that one SVI step leaves for the next, for checkpoints.
  virtual void visit_state(StateVisitor& state) = 0;

  /// One pass over all rows, which gives the model its q(v) and its bound.
  virtual void finish(const double* flat, Model& model) = 0;

  Backend& backend() const { return backend_; }
  const ParameterLayout& layout() const { return layout_; }
  const Observations& observations() const { return observations_; }
  /// The entries per column among the last rows collected.
  const double* counts() const { return weight_totals_ + layout_.columns; }

 protected:
  /// `width` is the most values per row that an array of a chunk holds.
  Bound(const BoundSetting& setting, Index width);

  virtual void expected_errors(const PlainErrors& plain, double* out) = 0;
  /// Values that add up to the inducing values' KL term.
  virtual ConstView inducing_divergence() const = 0;

  void start_collecting(RowSet rows);
  /// Call after the latents have moved.
  void forget_loaded_rows() { loaded_ = {}; }
  template <class Visit>
  void for_each_collected_chunk(Visit visit) {
    for_each_chunk(collected_.count, chunk_mean_.rows,
                   [&](Index first, Index count) { visit(load(collected_.part(first, count))); });
  }
  /// Adds a chunk's sums that need no kernel. `squares` is an array of entries, and is left out for
  /// unweighted data.
  void add_plain_sums(const Rows& rows, ConstView squares = {});
  void finish_collecting();
  /// Takes the kernel's gradient through the statistics over this worker's rows, and X over all.
  void finish_gradient(ConstView x, RbfGradientSum& d_kernel, double* d_globals);
  /// Waits, and gives evaluate's result in the data's own units.
  double value();
  double batch_scale() const {
    return static_cast<double>(workers_.shard.all_rows()) / all_collected_;
  }

  Backend& backend_;
  const Observations& observations_;
  ParameterLayout layout_;
  JoinedWorkers workers_;
  Prior prior_;

 private:
  Rows load(RowSet rows);

  const double* flat_ = nullptr;
  RowSet collected_;
  double all_collected_ = 0;  // The number of rows, over all workers.
  RowSet loaded_;             // What the chunk buffers hold.
  std::optional<Tile> tile_;
  Buffer<> chunk_mean_;
  Buffer<> chunk_variance_;
  Buffer<> chunk_divergence_;
  TileReader reader_;
  // Squares (D), the latents' KL, weights (D), counts (D) and the number of rows.
  Buffer<> totals_;
  double* latent_divergence_;
  double* weight_totals_;
  double* row_count_;
  Buffer<> errors_;
};

}  // namespace gplvm
