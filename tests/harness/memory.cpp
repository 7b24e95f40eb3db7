// A kernel's first touch of a piece of device memory raises SIGSEGV, and the handler opens and
// saves that piece. So a launch costs what it touches, however much memory is allocated.
#include "memory.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "report.hpp"

namespace gplvm::harness {
namespace {

constexpr std::size_t kPieceBytes = 64 << 10;  // A whole number of pages on every platform.
constexpr std::size_t kGuardBytes = kPieceBytes;
constexpr std::size_t kSlackBytes = 256;  // BLAS kernels may load a vector past a matrix's end.

using Bytes = std::span<char>;

struct State {
  std::recursive_mutex mutex;
  std::map<const char*, Bytes> allocations;  // By the start of the leading guard.
  std::size_t allocated = 0;
  std::map<const void*, Bytes> pinned;
  std::vector<Bytes> open;
  std::vector<char> saved;  // During a launch, a copy of each open piece, in order.
  struct sigaction next_handler {};
};

// Never destroyed: static objects elsewhere may free device memory at exit.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

thread_local bool in_kernel = false;

std::size_t mapped_bytes(std::size_t bytes) {
  return (bytes + kSlackBytes + kPieceBytes - 1) / kPieceBytes * kPieceBytes + 2 * kGuardBytes;
}

Bytes padding_after(Bytes allocation) {
  return {allocation.data() + allocation.size(),
          mapped_bytes(allocation.size()) - 2 * kGuardBytes - allocation.size()};
}

struct Place {
  Bytes allocation;
  std::ptrdiff_t offset;
  bool holds(std::size_t bytes) const { return offset >= 0 && offset + bytes <= allocation.size(); }
  std::string describe() const {
    return "byte " + std::to_string(offset) + " of a device allocation of " +
           std::to_string(allocation.size()) + " bytes";
  }
};

/// The allocation that holds `pointer`, counting its guards.
std::optional<Place> locate(const void* pointer) {
  const auto* address = static_cast<const char*>(pointer);
  const auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return std::nullopt;
  const auto& [mapping, allocation] = *std::prev(after);
  if (address >= mapping + mapped_bytes(allocation.size())) return std::nullopt;
  return Place{allocation, address - allocation.data()};
}

void protect(Bytes range, int access) {
  static const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(range.data()) % page;
  if (mprotect(range.data() - lead, lead + range.size(), access) != 0) fail("mprotect failed");
}

void open_range(Bytes range) {
  protect(range, PROT_READ | PROT_WRITE);
  state().open.push_back(range);
}

// Allocating here is safe: the signal comes from a kernel's own load or store, never from malloc.
void open_and_save_piece(const Place& place) {
  const Bytes rest = place.allocation.subspan(place.offset / kPieceBytes * kPieceBytes);
  const Bytes piece = rest.first(std::min(rest.size(), kPieceBytes));
  open_range(piece);
  state().saved.insert(state().saved.end(), piece.begin(), piece.end());
}

void on_segfault(int signal, siginfo_t* info, void* context) {
  if (const auto place = locate(info->si_addr)) {
    if (in_kernel && place->holds(1)) return open_and_save_piece(*place);
    warn(in_kernel ? "a kernel went out of bounds at " : "host code touched ", place->describe());
  }
  // The next handler is AddressSanitizer's, which prints the stack.
  const struct sigaction& next = state().next_handler;
  if ((next.sa_flags & SA_SIGINFO) != 0) return next.sa_sigaction(signal, info, context);
  sigaction(SIGSEGV, &next, nullptr);
}

void install_handler() {
  struct sigaction action {};
  action.sa_sigaction = on_segfault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &state().next_handler);
}

}  // namespace

void* allocate(std::size_t bytes) {
  const std::lock_guard lock(state().mutex);
  static std::once_flag installed;
  std::call_once(installed, install_handler);
  if (bytes > kDeviceBytes - state().allocated) return nullptr;
  void* mapping = mmap(nullptr, mapped_bytes(bytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;

  const Bytes allocation(static_cast<char*>(mapping) + kGuardBytes, bytes);
  state().allocations.emplace(static_cast<char*>(mapping), allocation);
  state().allocated += bytes;
  run_on_device([&] {
    open_range(allocation);
    fill_with_nan(allocation.data(), bytes);
  });
  const Bytes padding = padding_after(allocation);
  __asan_poison_memory_region(padding.data(), padding.size());
  return allocation.data();
}

bool release(void* pointer) {
  const std::lock_guard lock(state().mutex);
  const auto place = locate(pointer);
  if (!place || place->offset != 0) return false;
  const Bytes padding = padding_after(place->allocation);
  __asan_unpoison_memory_region(padding.data(), padding.size());
  char* mapping = place->allocation.data() - kGuardBytes;
  munmap(mapping, mapped_bytes(place->allocation.size()));
  state().allocations.erase(mapping);
  state().pinned.erase(pointer);
  state().allocated -= place->allocation.size();
  return true;
}

bool is_device_memory(const void* pointer) {
  const std::lock_guard lock(state().mutex);
  return locate(pointer).has_value();
}

std::size_t free_bytes() {
  const std::lock_guard lock(state().mutex);
  return kDeviceBytes - state().allocated;
}

void share_with_host(void* pointer) {
  run_on_device([&] { state().pinned.emplace(pointer, locate(pointer)->allocation); });
}

void run_on_device(const std::function<void()>& work) {
  const std::lock_guard lock(state().mutex);
  for (const auto& pinned : state().pinned) protect(pinned.second, PROT_NONE);
  work();
  for (const Bytes range : state().open) protect(range, PROT_NONE);
  for (const auto& pinned : state().pinned) protect(pinned.second, PROT_READ | PROT_WRITE);
  state().open.clear();
  state().saved.clear();
}

void open_bytes(const void* pointer, std::size_t bytes, std::string_view what) {
  const auto place = locate(pointer);
  if (!place) fail(what, " is not device memory");
  if (!place->holds(bytes))
    fail(what, " is out of bounds: ", bytes, " bytes from ", place->describe());
  open_range({place->allocation.data() + place->offset, bytes + kSlackBytes});
}

std::optional<std::string> find_difference(const std::function<void()>& first,
                                           const std::function<void()>& second) {
  in_kernel = true;
  first();
  // After the swap, memory is as it was at the start and `saved` holds the first result. A piece
  // that only the second run touches is saved unchanged, which is its first result too.
  char* copy = state().saved.data();
  for (const Bytes piece : state().open) copy = std::swap_ranges(piece.begin(), piece.end(), copy);
  second();
  in_kernel = false;

  copy = state().saved.data();
  for (const Bytes piece : state().open) {
    if (std::memcmp(piece.data(), copy, piece.size()) != 0) {
      return locate(&*std::mismatch(piece.begin(), piece.end(), copy).first)->describe();
    }
    copy += piece.size();
  }
  return std::nullopt;
}

}  // namespace gplvm::harness
