#pragma once

#include <algorithm>

#include "backend/memory.hpp"
#include "formulas/common.hpp"

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace gplvm::cpu {

/// Products of tiny features are often subnormal, which some processors handle very slowly.
class FlushSubnormals {
#ifdef __SSE2__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

struct Span {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
};

/// One of `parts` near-equal shares of [0, count), cut at multiples of `grain`.
inline Span share(Index count, Index part, Index parts, Index grain = 1) {
  const Index grains = divide_up(count, grain);
  return {std::min(count, grains * part / parts * grain),
          std::min(count, grains * (part + 1) / parts * grain)};
}

/// The threads and workspace that a kernel runs with.
struct Team {
  Memory& memory;
  Index threads;

  /// How many parts to cut `items` into, given their total cost. It depends on nothing else, so
  /// sums are added in the same order on every run.
  Index parts_for(Index items, Index cycles) const {
    constexpr Index kCyclesWorthAThread = 16000;
    return std::max<Index>(1, std::min({threads, items, cycles / kCyclesWorthAThread}));
  }

  /// Calls work(part) for each part. It must not throw, and only a strand may use the workspace.
  template <class Work>
  void run(Index parts, const Work& work) const {
    const auto run_part = [&](Index part) {
      [[maybe_unused]] const FlushSubnormals flush;
      work(part);
    };
    if (parts == 1) return run_part(0);
      // Always the whole team: OpenMP ends and restarts threads when the number changes.
#pragma omp parallel for schedule(static, 1) num_threads(threads)
    for (Index part = 0; part < parts; ++part) run_part(part);
  }
};

}  // namespace gplvm::cpu
