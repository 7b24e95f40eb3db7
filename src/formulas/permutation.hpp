// Seeded permutations that give any one place on demand, so that every device draws the same
// batches.
#pragma once

#include <cstdint>

#include "formulas/common.hpp"

namespace gplvm {

/// Of 0 .. count - 1. It is a Feistel network over the next power of four, applied until the result
/// is in range.
class Permutation {
 public:
  GPLVM_FORMULA Permutation(Index count, std::uint64_t seed) : count_(count), key_(scramble(seed)) {
    while (Index{1} << (2 * half_bits_) < count) ++half_bits_;
  }

  GPLVM_FORMULA Index operator()(Index place) const {
    constexpr int kRounds = 6;
    const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
    do {
      std::uint64_t left = place >> half_bits_;
      std::uint64_t right = place & mask;
      for (int round = 0; round < kRounds; ++round) {
        const std::uint64_t mixed = left ^ (scramble(key_ + right * kRounds + round) & mask);
        left = right;
        right = mixed;
      }
      place = static_cast<Index>(left << half_bits_ | right);
    } while (place >= count_);
    return place;
  }

 private:
  Index count_;
  std::uint64_t key_;
  int half_bits_ = 1;
};

/// The order of an epoch. A long table is cut into runs of adjacent rows, the runs are dealt out to
/// windows, and rows are shuffled within each window. So a mapped file is read once per epoch as
/// long as one window fits in memory, and a batch still draws on a thousand parts of the table.
class EpochOrder {
 public:
  static constexpr Index kMostWindowRows = Index{1} << 20;
  static constexpr Index kRunsPerWindow = 1024;

  EpochOrder(Index count, std::uint64_t seed)
      : count_(count),
        seed_(seed),
        windows_(divide_up(count, kMostWindowRows)),
        run_rows_(divide_up(count, at_least<Index>(windows_, 1) * kRunsPerWindow)),
        shuffled_(windows_ > 1 ? windows_ * kRunsPerWindow : count, seed) {}

  GPLVM_FORMULA Index operator()(Index place) const {
    if (windows_ == 1) return shuffled_(place);
    const Index window_rows = kRunsPerWindow * run_rows_;
    do {  // The last runs reach past the table's end.
      const Index window = place / window_rows;
      const Index within = Permutation(window_rows, scramble(seed_) + window)(place % window_rows);
      place =
          shuffled_(window * kRunsPerWindow + within / run_rows_) * run_rows_ + within % run_rows_;
    } while (place >= count_);
    return place;
  }

 private:
  Index count_;
  std::uint64_t seed_;
  Index windows_;
  Index run_rows_;
  Permutation shuffled_;  // The runs, or with one window the rows.
};

}  // namespace gplvm
