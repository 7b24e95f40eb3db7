// The whitened statistics, a chunk of rows at a time. With H the power-2 features and W = L^-1 H,
//
//   A = W W^T + L^-1 (sum_n h_n h_n^T * expm1(-t_n)) L^-T,      b = L^-1 Psi1^T y.
//
// Whitening amplifies rounding by the condition number of the kernel matrix. Split like this, the
// large part is whitened before it is squared, and what is left is small.
#pragma once

#include <optional>

#include "backend/backend.hpp"
#include "gplvm/ops.hpp"
#include "ops/point_kernel.hpp"

namespace gplvm {

/// What both passes need of at most Backend::chunk_rows rows.
struct StatisticsChunk {
  /// `whitener` is L^-1, and `row_weights` may be null.
  StatisticsChunk(Backend& on, const Rbf<const double>& kernel, ConstView whitener,
                  const Latents<const double>& row_latents, ConstView row_values = {},
                  const double* row_weights = nullptr);
  /// Any kernel, at points. There H is Psi1, and nothing is left beside W W^T.
  StatisticsChunk(Backend& on, const KernelView& kernel, ConstView whitener, ConstView row_points,
                  ConstView row_values = {});

  /// Through Psi0 and Psi1, where `points` is not set.
  void backward(ConstView d_psi1, ChunkGradients<double>& out) const;
  /// From the cotangents of Psi1 and of H. The second is overwritten.
  void backward_at_points(ConstView d_psi1, View d_features, ChunkGradients<double>& out) const;

  Backend& backend;
  Latents<const double> latents;
  ConstView y;
  const double* weights = nullptr;
  std::optional<RbfChunk<double>> for_psi1;  ///< Either these two,
  std::optional<RbfChunk<double>> for_psi2;
  std::optional<PointChunk> points;  ///< or this.
  RowArray<> storage;
  const double* psi0;
  ConstView psi1;
  ConstView features;   ///< H
  RowArray<> whitened;  ///< W
};

/// As a View, it is all its running sums.
class StatisticsSum : public Zeros {
 public:
  StatisticsSum(Backend& backend, ConstView whitener, Index columns);
  static Index size_for(Index inducing_count, Index columns) {
    return inducing_count * (2 * inducing_count + columns);
  }

  void add(const StatisticsChunk& chunk);
  void finish(const Statistics<double>& out);

 private:
  friend class StatisticsVjp;
  void add_products(const StatisticsChunk& chunk);

  Backend& backend_;
  ConstView whitener_;
  View gram_;       // W W^T
  View remainder_;  // The expm1 part, not yet whitened.
  View projection_;
};

/// The gradient of L, from the X of StatisticsVjp::whitening_cotangent.
void chol_gradient(Backend& backend, ConstView whitener, ConstView x, View d_chol);

class StatisticsVjp {
 public:
  StatisticsVjp(Backend& backend, ConstView whitener, const Statistics<const double>& d_out);
  /// d_y may be left out. If `sum` is given the chunk is added to it too, for less than it would
  /// cost separately.
  void add(const StatisticsChunk& chunk, ChunkGradients<double> out, View d_y, StatisticsSum* sum);
  /// The same from Psi1's cotangent, in place of the chunk's y.
  void add_given(const StatisticsChunk& chunk, ConstView d_psi1, ChunkGradients<double> out,
                 View remainder = {}) const;

  /// X = (dA + dA^T) A + db b^T. The gradient of L is the lower triangle of -L^-T X.
  void whitening_cotangent(const Statistics<const double>& value, View x);

 private:
  Backend& backend_;
  ConstView d_b_;
  Scratch<> d_a_doubled_;     // dA + dA^T
  Scratch<> d_features_map_;  // L^-T (dA + dA^T), which turns W into dH.
  Scratch<> pair_cotangent_;  // L^-T (dA + dA^T) L^-1
  Scratch<> d_projection_;    // L^-T db
};

}  // namespace gplvm
