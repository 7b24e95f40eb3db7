// Statistics and predictions under per-entry weights. Each row of a chunk gets the 2 P terms of
// formulas/packed.hpp, which one product with the weights carries to the columns, or back.
#pragma once

#include <functional>

#include "gplvm/weighted_ops.hpp"
#include "ops/entries.hpp"
#include "ops/statistics.hpp"

namespace gplvm {

class RowTerms {
 public:
  /// `whitener` is L^-1.
  RowTerms(Backend& backend, ConstView inducing, ConstView whitener);

  Backend& backend() const { return backend_; }
  ConstView whitener() const { return whitener_; }
  const PairIndices& pairs() const { return pairs_; }
  Index pair_count() const { return squares_.rows; }
  /// The most values per row in any of its arrays.
  Index width() const { return std::max(2 * pair_count(), 3 * squares_.cols); }
  Index chunk_rows() const { return backend_.chunk_rows(width()); }

  /// 2 P x rows
  void find(const StatisticsChunk& chunk, View out) const;
  /// From the cotangents of the terms and of Psi1. The rows' own totals of cotangent x value are
  /// the gradients of `out.weights`. Without `for_inducing`, the kernel's gradient is incomplete.
  void backward(const StatisticsChunk& chunk, ConstView d_terms, ConstView d_psi1,
                ChunkGradients<double> out, bool for_inducing = true) const;

  /// From sums of terms, count x 2 P, to packed whitened statistics.
  void whiten(ConstView sums, View a) const;
  /// Its adjoint. The first P columns of `d_sums` hold the statistics' cotangents beforehand.
  void complete_cotangents(View d_sums) const;

 private:
  Backend& backend_;
  ConstView inducing_;
  ConstView whitener_;
  Scratch<std::int32_t> indices_;
  PairIndices pairs_;
  Scratch<> squares_;
};

/// A chunk's entries, with the weights of A (per group of columns, perhaps) and those of b.
struct WeightedTile {
  Entries groups;
  ConstView weights;
  Entries columns;
  ConstView weighted_y;
};

class WeightedSum {
 public:
  WeightedSum(Backend& backend, const RowTerms& terms, Index groups, Index columns);
  void add(const StatisticsChunk& chunk, const WeightedTile& tile);
  void finish(const WeightedStatistics<double>& out);

  static Index size_for(Index inducing_count, Index groups, Index columns) {
    return 2 * groups * packed_size(inducing_count) + columns * inducing_count;
  }
  operator View() const { return storage_; }  // NOLINT(google-explicit-constructor)

 private:
  const RowTerms& terms_;
  Zeros storage_;
  View sums_;
  View projection_;
};

class WeightedVjp {
 public:
  WeightedVjp(const RowTerms& terms, const WeightedStatistics<const double>& d_out);
  void add(const StatisticsChunk& chunk, const WeightedTile& tile,
           ChunkGradients<double> out) const;
  /// The gradients of the tile's two arrays.
  void entry_gradients(const StatisticsChunk& chunk, const WeightedTile& tile, View d_weights,
                       View d_weighted_y) const;
  /// As StatisticsVjp's.
  void whitening_cotangent(const WeightedStatistics<const double>& value, View x) const;

 private:
  const RowTerms& terms_;
  WeightedStatistics<const double> d_out_;
  Scratch<> d_sums_;
  Scratch<> d_projection_;
};

/// The columns' q(v), as coefficients of the rows' terms and of Psi1. Wide data have too many to
/// hold at once, so they come in blocks.
class ColumnCoefficients {
 public:
  /// Writes the packed covariances of the columns from `first`.
  using Covariances = std::function<void(Index first, View out)>;
  ColumnCoefficients(const RowTerms& terms, ConstView mean, Covariances covariances);

  /// D x M: the predicted mean is Psi1 times this.
  ConstView for_mean() const { return for_mean_; }
  bool fits_in_one_block() const { return block_.rows == mean_.rows; }
  /// Calls visit(first, block): E f^2 - Psi0 is a row's terms times `block`, columns x 2 P.
  void for_each_block(const std::function<void(Index, ConstView)>& visit);

 private:
  const RowTerms& terms_;
  ConstView mean_;
  Covariances covariances_;
  Scratch<> for_mean_;
  Scratch<> block_;
  Index held_ = -1;
};

/// The values of one block of coefficients, or of the rows' terms that wait for all blocks.
inline constexpr Index kBlockValues = Index{1} << 25;

/// Shows `visit` one chunk that stands for rows [first, first + count), or several of points, each
/// with its share. Strands call it at once.
using VisitShare = std::function<void(const StatisticsChunk& chunk, double share)>;
using RowExpectations = std::function<void(Index first, Index count, const VisitShare& visit)>;

void predict_means(ConstView for_mean, const RowExpectations& expectations, const Entries& entries,
                   View out);
void predict_moments(const RowTerms& terms, ColumnCoefficients& coefficients,
                     const RowExpectations& expectations, const Entries& entries,
                     const EntryMoments<double>& out);

}  // namespace gplvm
