// The whitened statistics, a chunk of rows at a time. With H the power-2 features and W = L^-1 H,
//
//   A = W W^T + L^-1 (sum_n h_n h_n^T * expm1(-t_n)) L^-T,      b = L^-1 Psi1^T y.
//
// Whitening amplifies rounding by the condition number of the kernel matrix. Split like this, the
// large part is whitened before it is squared, and what is left is small.
#pragma once

#include "backend/backend.hpp"
#include "gplvm/ops.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {

/// At most Backend::chunk_rows rows.
struct StatisticsChunk {
  Latents<const double> latents;
  ConstView y;
  const double* weights = nullptr;
};

class StatisticsSum {
 public:
  /// `whitener` is L^-1.
  StatisticsSum(Backend& backend, const Rbf<const double>& kernel, ConstView whitener,
                Index columns);
  void add(const StatisticsChunk& chunk);
  void finish(const Statistics<double>& out);

 private:
  Backend& backend_;
  Rbf<const double> kernel_;
  ConstView whitener_;
  Scratch<> sums_;
  View gram_;       // W W^T
  View remainder_;  // The expm1 part, not yet whitened.
  Scratch<> projection_;
  bool has_remainder_ = false;
};

class StatisticsVjp {
 public:
  StatisticsVjp(Backend& backend, const Rbf<const double>& kernel, ConstView whitener,
                const Statistics<const double>& d_out);
  /// d_y may be left out.
  void add(const StatisticsChunk& chunk, ChunkGradients<double> out, View d_y = {});

  /// X = (dA + dA^T) A + db b^T. The gradient of L is the lower triangle of -L^-T X.
  void whitening_cotangent(const Statistics<const double>& value, View x);

 private:
  Backend& backend_;
  Rbf<const double> kernel_;
  ConstView whitener_;
  ConstView d_b_;
  Scratch<> d_a_doubled_;     // dA + dA^T
  Scratch<> d_features_map_;  // L^-T (dA + dA^T), which turns W into dH.
  Scratch<> pair_cotangent_;  // L^-T (dA + dA^T) L^-1
  Scratch<> d_projection_;    // L^-T db
};

}  // namespace gplvm
