// One worker's share of the rows. Everything that passes between workers is built on their sum.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/memory.hpp"
#include "gplvm/workers.hpp"

namespace gplvm {

/// Every worker must make the same calls in the same order, the constructor included.
class Shard {
 public:
  Shard() = default;
  Shard(Workers workers, Index rows);

  const Workers& workers() const { return workers_; }
  bool alone() const { return !workers_.sum; }
  /// The first worker reads and writes files, and settles what rounding could leave in dispute.
  bool leads() const { return workers_.rank == 0; }
  Index first_row() const { return first_row_; }
  Index rows() const { return rows_; }
  Index all_rows() const { return all_rows_; }

  void sum(std::span<double> values) const;
  /// For an array in a back end's memory, with no gaps between its rows.
  void sum(Memory& memory, MatrixView<double> values) const;
  /// Exact, modulo 2^64.
  void sum(std::span<std::uint64_t> values) const;
  double total(double own) const;

  /// Gives every worker the leader's bits.
  void follow_leader(std::span<double> values) const;
  void follow_leader(Memory& memory, MatrixView<double> values) const;
  double leaders(double own) const;

  /// Row r of the result holds worker r's values.
  Matrix from_each(std::span<const double> own) const;
  /// Rows [first, first + count) of an array of which each worker holds its own rows, on the host.
  Matrix gather(MatrixView<const double> own, Index first, Index count) const;
  /// The same for an array in a back end's memory.
  Matrix gather(Memory& memory, MatrixView<const double> own, Index first, Index count) const;

  /// The part of rows [first, first + count) that is this worker's.
  struct Overlap {
    Index own_first;
    Index offset;  ///< From `first`.
    Index count;
  };
  Overlap overlap(Index first, Index count) const;

  /// Calls visit(first, count) for blocks of all rows that are small enough to pass around.
  template <class Visit>
  void for_each_block(Index width, Visit visit) const {
    constexpr Index kValues = Index{1} << 20;
    const Index block = kValues / std::clamp<Index>(width, 1, kValues);
    for (Index first = 0; first < all_rows_; first += block) {
      visit(first, std::min(block, all_rows_ - first));
    }
  }

 private:
  Workers workers_;
  Index first_row_ = 0;
  Index rows_ = 0;
  Index all_rows_ = 0;
};

/// The workers as a bound sees them.
struct JoinedWorkers {
  Memory& memory;
  const Shard& shard;

  /// Replaces an array in the back end's memory by its sum over the workers.
  void sum(MatrixView<double> values) const { shard.sum(memory, values); }
};

}  // namespace gplvm
