// Each warp runs alone to its next block barrier. Within it, each lane runs to its next meeting
// (a collective, a barrier or the kernel's end) and hands over directly to the next lane.
//
// Shuffles and mma do not order memory on hardware, but meeting at them would. So the ascending run
// records their operands, and in the descending run a lane reads that record and does not wait.
#include "block.hpp"

#include <algorithm>
#include <string_view>

#include "fibre.hpp"
#include "record.hpp"
#include "report.hpp"

namespace gplvm::harness {
namespace {

enum class Kind { shuffle, mma, sync_warp, sync_block, exit };

struct Meeting {
  Kind kind;
  Site site{"", 0};
  bool operator==(const Meeting& other) const {
    return kind == other.kind && site.line == other.site.line;
  }
};

std::ostream& operator<<(std::ostream& out, const Meeting& meeting) {
  if (meeting.kind == Kind::exit) return out << "the end of the kernel";
  constexpr std::array kNames{"shuffle", "mma", "sync_warp", "sync_block"};
  return out << kNames[static_cast<int>(meeting.kind)] << " at " << meeting.site.file << ':'
             << meeting.site.line;
}

/// The running warp.
struct Warp {
  const Launch* launch;
  Order order;
  std::uint64_t id;  // Within the grid.
  unsigned first_thread, lanes;
  unsigned step = 0;            // How many lanes have reached the meeting.
  unsigned round = 0;           // How many warp-level meetings are complete.
  Meeting meeting{Kind::exit};  // Where the lane at step 0 stopped.
} warp;

std::uint64_t arrivals = 0;  // At any meeting, by any lane.
std::uint64_t barriers = 0;
Record record;
Fibre scheduler;
std::array<Fibre, kMaxThreads> fibres;

/// Makes the lane at `step` the current thread.
Fibre& select(unsigned step) {
  warp.step = step;
  threadIdx.x = warp.first_thread + index_at(step, warp.lanes, warp.order);
  return fibres[warp.first_thread + step];
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void diverged(Parts... parts) {
  fail("divergence in ", kernel_name(*warp.launch), ", block (", blockIdx.x, ", ", blockIdx.y, ", ",
       blockIdx.z, "), thread ", threadIdx.x, ": ", parts...);
}

[[noreturn, gnu::cold]] void raced(const Meeting& meeting) {
  fail("race in ", kernel_name(*warp.launch), ": what thread ", threadIdx.x, " gives to ", meeting,
       " depends on the order of threads");
}

// Inlined because every return that follows a switch of stacks is mispredicted.
[[gnu::always_inline]] inline void meet(const Meeting& meeting) {
  ++arrivals;
  if (warp.step == 0) warp.meeting = meeting;
  if (meeting != warp.meeting) {
    diverged("it reached ", meeting, " but other lanes of its warp reached ", warp.meeting);
  }
  Fibre& self = fibres[warp.first_thread + warp.step];
  Fibre* next = &scheduler;
  if (warp.step + 1 < warp.lanes) {
    next = &select(warp.step + 1);
  } else if (meeting.kind != Kind::sync_block && meeting.kind != Kind::exit) {
    ++warp.round;
    next = &select(0);
  }
  self.switch_to(*next);
}

[[gnu::always_inline]] inline void barrier(const Meeting& meeting) {
  if (warp.step + 1 == warp.lanes) ++barriers;
  meet(meeting);
}

/// Gives every lane's value. They stay valid until this lane's next meeting.
template <class T>
[[gnu::always_inline]] inline const T* exchange(const Meeting& meeting, const T& value) {
  if (warp.lanes != kLanes) diverged(meeting, " needs 32 lanes, and the warp has ", warp.lanes);
  const unsigned lane = threadIdx.x % kLanes;
  if (warp.order == Order::descending) {
    if (const auto* lanes = static_cast<const T*>(record.next(warp.id, threadIdx.x))) {
      if (std::memcmp(lanes + lane, &value, sizeof value) != 0) raced(meeting);
      return lanes;
    }
  }
  // Two banks, since the first lane writes its next value before the last has read this one.
  static std::array<std::array<T, kLanes>, 2> banks;
  auto& bank = banks[warp.round % 2];
  bank[lane] = value;
  if (warp.order == Order::ascending && lane == kLanes - 1) record.add(warp.id, &bank, sizeof bank);
  meet(meeting);
  return bank.data();
}

[[noreturn]] void run_threads() {
  for (;;) {
    Fibre& self = fibres[warp.first_thread + warp.step];
    const std::uint64_t before = arrivals;
    warp.launch->thread();
    if (warp.step > 0 || arrivals != before) {
      meet({Kind::exit});
      continue;
    }
    // The first lane met nobody, so the others may not either and need no fibres of their own.
    warp.meeting = {Kind::exit};
    for (unsigned step = 1; step < warp.lanes; ++step) {
      select(step);
      warp.launch->thread();
    }
    self.switch_to(scheduler);
  }
}

template <class T>
T as_multiplicand(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return __uint_as_float(__float_as_uint(value) & ~0x1fffU);  // TF32
  }
  return value;
}

}  // namespace

std::string kernel_name(const Launch& launch) {
  // The symboliser expects a return address, and looks at the instruction before it.
#ifdef __x86_64__
  constexpr int kStep = 1;
#else
  constexpr int kStep = 4;
#endif
  std::array<char, 4096> name{};
  __sanitizer_symbolize_pc(static_cast<char*>(launch.kernel) + kStep, "%f", name.data(),
                           name.size());
  // Inlined functions come first in the list.
  std::string_view last;
  for (const char* entry = name.data(); entry < &name.back() && *entry != 0;
       entry += last.size() + 1) {
    last = entry;
  }
  return std::string(last);
}

void run_block(const Launch& launch, Order order, std::uint64_t block) {
  if (order == Order::ascending && block == 0) record.clear();
  record.rewind(launch.threads);
  for (unsigned i = 0; i < launch.threads; ++i) {
    if (!fibres[i].started()) fibres[i].start<run_threads>(i);
  }
  const unsigned warps = (launch.threads + kLanes - 1) / kLanes;
  do {
    for (unsigned step = 0; step < warps; ++step) {
      const unsigned first = index_at(step, warps, order) * kLanes;
      const Meeting previous = warp.meeting;
      warp = {&launch, order, block * kMaxThreads + first, first,
              std::min(kLanes, launch.threads - first)};
      scheduler.switch_to(select(0));
      if (step > 0 && warp.meeting != previous) {
        diverged("its warp reached ", warp.meeting, " but other warps reached ", previous);
      }
    }
  } while (warp.meeting.kind != Kind::exit);
}

std::uint64_t barriers_passed() { return barriers; }
void block_barrier(Site site) { barrier({Kind::sync_block, site}); }
void warp_barrier(Site site) { barrier({Kind::sync_warp, site}); }

std::uint64_t shuffle_bits(std::uint64_t bits, int source_lane, Site site) {
  return exchange({Kind::shuffle, site}, bits)[static_cast<unsigned>(source_lane) % kLanes];
}

template <class T, int K>
void mma(T (&c)[4], const std::array<T, K / 2>& a, const std::array<T, K / 4>& b, Site site) {
  struct Fragments {
    std::array<T, K / 2> a;
    std::array<T, K / 4> b;
  } mine{a, b};
  for (T& value : mine.a) value = as_multiplicand(value);
  for (T& value : mine.b) value = as_multiplicand(value);
  const Fragments* lanes = exchange({Kind::mma, site}, mine);

  const unsigned g = threadIdx.x % kLanes / 4, t = threadIdx.x % 4;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned col = 2 * t + i % 2;
    T sum = c[i];
    for (unsigned k = 0; k < K; ++k) {
      sum = fma(lanes[4 * g + k % 4].a[k / 4 * 2 + i / 2], lanes[4 * col + k % 4].b[k / 4], sum);
    }
    c[i] = sum;
  }
}

template void mma<float, 4>(float (&)[4], const std::array<float, 2>&, const std::array<float, 1>&,
                            Site);
template void mma<float, 8>(float (&)[4], const std::array<float, 4>&, const std::array<float, 2>&,
                            Site);
template void mma<double, 4>(double (&)[4], const std::array<double, 2>&,
                             const std::array<double, 1>&, Site);
template void mma<double, 8>(double (&)[4], const std::array<double, 4>&,
                             const std::array<double, 2>&, Site);

}  // namespace gplvm::harness
