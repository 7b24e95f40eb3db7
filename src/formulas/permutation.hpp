#pragma once

#include <cstdint>

#include "formulas/common.hpp"

namespace gplvm {

/// A seeded permutation of 0 .. count - 1 that gives any one place on demand, so that every device
/// draws the same batches. It is a Feistel network over the next power of four, applied until the
/// result is in range.
class Permutation {
 public:
  Permutation(Index count, std::uint64_t seed) : count_(count), key_(scramble(seed)) {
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

}  // namespace gplvm
