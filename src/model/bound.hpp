// The evidence lower bound and its gradient: what its forms share, and what SVI needs of each.
// No stage waits for the device, and a failed factorisation shows as NaN.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "formulas/catalogues/training.hpp"
#include "gplvm/model.hpp"
#include "model/latent_reader.hpp"
#include "model/prior.hpp"
#include "model/state.hpp"

namespace gplvm {

struct BoundSetting {
  Backend& backend;
  const Observations& observations;
  ParameterLayout layout;
  double jitter;
  SideInputs side = {};
  Likelihood likelihood = Likelihood::gaussian;
  double degrees_of_freedom = 0;
  bool frozen_latents = false;
};

/// A chunk of rows with their latents.
struct Rows {
  RowSet set;
  const ChunkLatents& latents;
  const Tile& tile;
  Index strand;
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
  /// Collects a batch, moves its latents, and writes its terms' gradient by the globals other than
  /// the noises.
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
  /// Gives a model of the same shape the globals and latents that were last set.
  void write_parameters(Model& model);

  Backend& backend() const { return backend_; }
  const ParameterLayout& layout() const { return layout_; }
  const Observations& observations() const { return observations_; }
  bool is_gaussian() const { return likelihood_ == Likelihood::gaussian; }
  /// The entries per column among the last rows collected, under a Gaussian likelihood.
  const double* counts() const { return totals().counts; }

 protected:
  /// `width` is the most values per row that an array of a chunk holds. A form that works in
  /// strands gives the size of each one's sums.
  Bound(const BoundSetting& setting, Index width, std::optional<Index> private_values = {});

  virtual void expected_errors(const PlainErrors& plain, double* out) = 0;
  /// Values that add up to the inducing values' KL term.
  virtual ConstView inducing_divergence() const = 0;

  void start_collecting(RowSet rows);
  /// Call after the latents have moved.
  void forget_loaded_rows();
  /// How many strands share the collected rows.
  Index strand_count() const { return strand_count_; }
  template <class Visit>
  void for_each_collected_chunk(Visit visit) {
    for_each_chunk_in_strands(backend_, strand_count_, collected_.count, width_,
                              [&](Index strand, Index first, Index count) {
                                visit(load(strand, collected_.part(first, count)));
                              });
  }
  /// Adds a chunk's sums that need no q(v), under a Gaussian likelihood. `squares` is an array of
  /// entries, and is left out for unweighted data.
  void add_plain_sums(const Rows& rows, const double* psi0, ConstView squares = {});
  /// The same for other likelihoods, from each entry's term and its gradient by beta.
  void add_site_sums(const Rows& rows, ConstView values, ConstView by_beta);
  void finish_collecting();
  /// Takes the kernel's gradient through the statistics over this worker's rows, and X over all.
  void finish_gradient(ConstView x, KernelGradient& d_kernel, double* d_globals);
  /// Waits, and gives evaluate's result in the data's own units.
  double value();
  double batch_scale() const {
    return static_cast<double>(workers_.shard.all_rows()) / all_collected_;
  }
  Index chunk_capacity() const { return capacity_; }
  bool has_spread() const { return strands_.front().latent_reader.has_spread(); }
  const SideInputs& side() const { return strands_.front().latent_reader.side(); }
  EncoderPass encode(const Tile& tile) const {
    return {layout_.encoder, flat_ + layout_.first_weight(), tile};
  }

  Backend& backend_;
  const Observations& observations_;
  ParameterLayout layout_;
  JoinedWorkers workers_;
  Prior prior_;
  Likelihood likelihood_;
  bool moves_latents_;  // Whether SVI steps do.

 private:
  /// Sums over the collected rows, in one vector. Other likelihoods than the Gaussian keep each
  /// column's term and its gradient by beta in the first two.
  struct Totals : Buffer<> {
    Totals(Backend& backend, Index columns) : Buffer(backend, 1, 3 * columns + 2) {}
    double* squares = data;
    double* psi0 = squares + cols / 3;  // Unweighted columns share the first.
    double* latent_divergence = psi0 + cols / 3;
    double* counts = latent_divergence + 1;
    double* row_count = counts + cols / 3;
  };

  struct Strand {
    LatentReader latent_reader;
    TileReader reader;
    Totals totals;
    RowSet loaded;  // What the next two hold.
    std::optional<Tile> tile;
    ChunkLatents latents;
  };

  const Totals& totals() const { return strands_.front().totals; }
  Rows load(Index strand, RowSet rows);
  ChunkLatents read_latents(const Strand& strand, RowSet rows);
  void add_divergence(const Rows& rows);
  const double* column_terms() const {
    return is_gaussian() ? gaussian_terms_.data : totals().data;
  }

  const double* flat_ = nullptr;
  RowSet collected_;
  double all_collected_ = 0;  // The number of rows, over all workers.
  Index width_;
  Index capacity_;
  std::vector<Strand> strands_;
  Index strand_count_ = 1;
  Buffer<> gaussian_terms_;  // Each column's term, and then its gradient by beta.
};

/// 1 x rows: a Gaussian data term's gradient by each row's Psi0.
struct Psi0Cotangent : RowArray<double> {
  Psi0Cotangent(const Tile& tile, const double* beta);
};

}  // namespace gplvm
