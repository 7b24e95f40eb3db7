// The operands of a launch's shuffles and mma, kept from its first run for its second.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <unordered_map>
#include <vector>

#include "block.hpp"

namespace gplvm::harness {

/// Holds a list of entries for each warp. Once it is full, it drops what is added.
class Record {
 public:
  void clear() {
    lists_ = {};
    list_ = nullptr;
    used_ = 0;
  }

  void add(std::uint64_t warp, const void* entry, std::size_t bytes) {
    if (used_ >= kBytes) return;
    list(warp).push_back(std::memcpy(storage_ + used_, entry, bytes));
    used_ += bytes;
  }

  /// Sends the threads of a new block to the start of their lists.
  void rewind(unsigned threads) { std::fill_n(positions_.begin(), threads, 0); }

  /// The thread's next entry, or null if there are no more.
  const void* next(std::uint64_t warp, unsigned thread) {
    const List& entries = list(warp);
    return positions_[thread] < entries.size() ? entries[positions_[thread]++] : nullptr;
  }

 private:
  using List = std::vector<const void*>;
  static constexpr std::size_t kBytes = 32 << 20, kLargestEntry = 32 * sizeof(double[6]);

  List& list(std::uint64_t warp) {
    if (list_ == nullptr || warp != warp_) list_ = &lists_[warp_ = warp];
    return *list_;
  }

  alignas(64) static inline char storage_[kBytes + kLargestEntry];
  std::size_t used_ = 0;
  std::unordered_map<std::uint64_t, List> lists_;
  std::uint64_t warp_ = 0;  // The last look-up, which nearly every call repeats.
  List* list_ = nullptr;
  std::array<std::size_t, kMaxThreads> positions_{};
};

}  // namespace gplvm::harness
