// The columns' values at one point per row, when every S_d is diagonal in one orthogonal basis U;
// see formulas/sampled_bound.hpp. With w = U L^-1 k(Z, x),
//
//   mean f_d = m_d . w        var f_d = k(x, x) - sum_j (1 - s_dj) w_j^2.
#pragma once

#include "formulas/sites.hpp"
#include "gplvm/choices.hpp"
#include "model/observations.hpp"
#include "ops/point_kernel.hpp"

namespace gplvm {

/// q(v), in the basis. Under a Gaussian likelihood beta_d is the noise precision; otherwise the
/// sites carry the precisions, and it is 1.
struct BasisColumns {
  KernelView kernel;
  ConstView rotated_whitener;    ///< U L^-1
  ConstView mean;                ///< D x M
  ConstView weighted_mean;       ///< beta_d m_d
  ConstView weighted_shortfall;  ///< D x (M + 1): beta_d (1 - s_d), and then -beta_d.
};

/// A likelihood other than the Gaussian, with its parameters.
struct SiteModel {
  Likelihood likelihood;
  const double* beta;
  double degrees_of_freedom;
};

/// Arrays of entries that start at zero.
class SiteTotals {
 public:
  explicit SiteTotals(const Tile& tile);
  EntryArray value;
  EntryArray by_beta;
  EntryArray precision;
};

/// Holds workspace.
class PointSample {
 public:
  PointSample(const BasisColumns& columns, const Tile& tile, ConstView points);

  const PointChunk& chunk() const { return chunk_; }
  ConstView rotated() const { return rotated_; }  ///< w
  /// (M + 1) x rows: adds `share` of w^2, and then of k(x, x).
  void add_squares(double share, View out) const;

  /// Arrays of entries: `share` of the slopes, and the whole precisions.
  void find_sites(const SiteModel& model, double share, View slopes, View precisions,
                  const SiteTotals& totals) const;
  void guess_precisions(const SiteModel& model, View precisions) const;

  /// From the slopes by the means, and from each row's sum of the weighted shortfalls under its
  /// entries' precisions, of which this sample has `share`. Adds to `x`, the whitening cotangent in
  /// the basis, unless that is left out.
  void backward(ConstView slopes, ConstView shortfalls, double share, View x, View d_points,
                KernelGradient& d_kernel) const;

 private:
  Backend& backend_;
  const BasisColumns& columns_;
  const Tile& tile_;
  PointChunk chunk_;
  RowArray<> rotated_;
};

}  // namespace gplvm
