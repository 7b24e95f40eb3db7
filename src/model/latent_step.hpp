// Damped Gauss-Newton steps on rows' latents, with curvature I + J^T diag(weights) J for the
// Jacobian J of the predicted mean. A row that is visited only a few times needs steps like these:
// Adam would move it by about its learning rate per visit. Curvatures are (Q Q) x rows.
#pragma once

#include <functional>

#include "model/inducing_posterior.hpp"
#include "model/latent_reader.hpp"
#include "model/prior.hpp"

namespace gplvm {

/// Room for a chunk's gradients. Points get none for variances.
struct LatentGradients : private Scratch<double>, Latents<double> {
  LatentGradients(Backend& backend, const Latents<const double>& latents)
      : Scratch(backend, 2 * latents.mean.rows, latents.mean.cols),
        Latents{row_range(0, rows / 2),
                latents.variance.given() ? row_range(rows / 2, rows / 2) : View()} {}
};

/// For complete data, where all rows weigh the columns alike.
class SharedCurvature {
 public:
  /// `means` are the inducing ones, M x D.
  SharedCurvature(Backend& backend, const Prior& prior, ConstView means);
  void find(const StatisticsChunk& chunk, View out) const;
  void find_at_points(const PointChunk& chunk, View out) const;

 private:
  Backend& backend_;
  Index dims_;
  bool triangular_;  // With many columns, F is a Cholesky factor rather than one column per output.
  Scratch<> output_map_;  // F
  Scratch<> slope_map_;
};

/// Writes the derivative of Psi1, M x rows, along a dimension.
using SlopesOf = std::function<void(Index q, View out)>;
SlopesOf slopes_of(const StatisticsChunk& chunk);

/// For entries whose precisions are `weights` times `beta`, which may be null. `for_mean`, D x M,
/// turns Psi1 into predicted means.
void find_entry_curvatures(const Entries& entries, ConstView weights, const double* beta,
                           Index dims, const SlopesOf& slopes, ConstView for_mean, View out);

/// The most values per row that find_entry_curvatures holds in one array.
inline Index entry_curvature_width(const Observations& observations, Index dims) {
  return std::max<Index>(dims, 1) * std::max(dims, observations.chunk_width());
}

/// A chunk's steps, and the precisions that its spreads should move to.
class NewtonSteps : public RowArray<double> {
 public:
  /// Adds the prior to `curvatures`. The variances' gradient may be left out.
  NewtonSteps(Backend& backend, const ChunkLatents& latents, const Latents<double>& gradient,
              View curvatures);
  /// Until this is called, steps() are only gradients. It overwrites the curvatures.
  void solve() const;

  View steps() const { return row_range(0, rows / 2); }
  View best_precision() const { return row_range(rows / 2, rows / 2); }
  ConstView curvatures() const { return curvatures_; }

 private:
  Backend& backend_;
  View curvatures_;
};

/// Changes the rows of the per-row arrays of a flat vector. It holds workspace.
class LatentMover {
 public:
  LatentMover(Backend& backend, const Prior& prior, const LatentPrior& latent_prior, Latent mode,
              View means, View spreads);

  /// The rates, in the back end's memory, damp the means' steps and the spreads'.
  void step(RowSet rows, const NewtonSteps& steps, const double* rate,
            const double* spread_rate) const;
  /// After `steps` are solved, with a damping per row if `rate_step` is 1.
  void move(RowSet rows, const NewtonSteps& steps, const double* rates, const double* spread_rates,
            Index rate_step) const;
  /// Gives the rows the spreads of their curvatures, and leaves their means.
  void set_spreads(RowSet rows, const NewtonSteps& steps) const;

 private:
  Backend& backend_;
  bool full_;
  double mean_share_;
  Scratch<> limits_;
  View means_;
  View spreads_;
};

}  // namespace gplvm
