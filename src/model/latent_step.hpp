// Damped Gauss-Newton steps on rows' latents, with curvature I + J^T diag(weights) J for the
// Jacobian J of the predicted mean. A row that is visited only a few times needs steps like these:
// Adam would move it by about its learning rate per visit. Curvatures are (Q Q) x rows.
#pragma once

#include "model/inducing_posterior.hpp"
#include "model/observations.hpp"
#include "model/prior.hpp"
#include "ops/statistics.hpp"

namespace gplvm {

/// Room for a chunk's gradients.
struct LatentGradients : private Scratch<double>, Latents<double> {
  LatentGradients(Backend& backend, const Latents<const double>& latents)
      : Scratch(backend, 2 * latents.mean.rows, latents.mean.cols),
        Latents{row_range(0, rows / 2), row_range(rows / 2, rows / 2)} {}
};

/// One chunk, with the data term's gradient by its latents.
struct LatentChunk {
  RowSet rows;
  const Tile& tile;
  const StatisticsChunk& values;
  Latents<double> gradient;
};

/// For complete data, where all rows weigh the columns alike.
class SharedCurvature {
 public:
  SharedCurvature(Backend& backend, const Prior& prior, const InducingPosterior& posterior);
  Index chunk_rows() const;
  /// For the rows of the chunk from `first`.
  void find(const StatisticsChunk& chunk, Index first, View out) const;

 private:
  Backend& backend_;
  Index dims_;
  bool triangular_;  // With many columns, F is a Cholesky factor rather than one column per output.
  Scratch<> slope_map_;
};

/// For data with holes. `for_mean`, D x M, turns Psi1 into predicted means.
struct EntryCurvature : RowArray<double> {
  EntryCurvature(const Tile& tile, const Prior& prior, const RbfChunk<double>& for_psi1,
                 ConstView psi1, ConstView for_mean);
};

/// M x rows: the derivative of Psi1 along dimension q.
void find_psi1_slopes(Backend& backend, const RbfChunk<double>& for_psi1, ConstView psi1, Index q,
                      View out);

/// The most values per row that EntryCurvature holds in one array.
inline Index entry_curvature_width(const Observations& observations, Index dims) {
  return dims * std::max(dims, observations.chunk_width());
}

/// Q x rows. Overwrites the curvatures.
struct NewtonSteps : RowArray<double> {
  NewtonSteps(Backend& backend, ConstView mean, const Latents<double>& gradient, View curvatures);
};

class LatentMover {
 public:
  /// `rate` is the damping, in the back end's memory.
  LatentMover(Backend& backend, const Prior& prior, const double* rate, View means,
              View log_variances)
      : backend_(backend),
        lengthscale_(prior.kernel().lengthscale.data()),
        rate_(rate),
        means_(means),
        log_variances_(log_variances) {}

  void step(RowSet rows, const Latents<const double>& latents, const Latents<double>& gradient,
            View curvatures) const;

 private:
  Backend& backend_;
  const double* lengthscale_;
  const double* rate_;
  View means_;
  View log_variances_;
};

}  // namespace gplvm
