// A launch: its limits, its two runs, and the memory rules that span its threads.
#include <map>
#include <new>
#include <unordered_map>
#include <utility>

#include "block.hpp"
#include "memory.hpp"
#include "report.hpp"
#include "stream.hpp"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace gplvm::harness {
namespace {

constexpr std::size_t kMaxSharedBytes = 48 << 10;
constexpr std::size_t kMaxParameterBytes = 4 << 10;
constexpr dim3 kMaxGrid(0x7fffffff, 65535, 65535);

/// A heap block of its own, so that AddressSanitizer guards both ends.
struct SharedBuffer {
  void* memory = nullptr;
  std::uint64_t last_block = 0;
};

/// Who last called add_without_waiting on an address, and when.
struct Adder {
  std::uint64_t thread, barriers;
};

const Launch* running = nullptr;
std::uint64_t block_serial = 0;  // Differs for every run of every block.
std::size_t shared_bytes = 0;    // Of the running block.
std::unordered_map<const void*, Adder> adders;

void run_grid(const Launch& launch, Order order) {
  running = &launch;
  gridDim = launch.grid;
  blockDim = launch.threads;
  adders = {};
  const std::uint64_t plane = std::uint64_t{gridDim.x} * gridDim.y, blocks = plane * gridDim.z;
  for (std::uint64_t step = 0; step < blocks; ++step) {
    const std::uint64_t block = index_at(step, blocks, order);
    blockIdx = {static_cast<unsigned>(block % gridDim.x),
                static_cast<unsigned>(block % plane / gridDim.x),
                static_cast<unsigned>(block / plane)};
    ++block_serial;
    shared_bytes = 0;
    run_block(launch, order, block);
  }
}

void run_in_both_orders(const Launch& launch) {
  const auto difference = find_difference([&] { run_grid(launch, Order::ascending); },
                                          [&] { run_grid(launch, Order::descending); });
  if (difference) {
    fail("race in ", kernel_name(launch), ": ", *difference, " depends on the order of threads");
  }
}

bool within(unsigned count, unsigned limit) { return count >= 1 && count <= limit; }

}  // namespace

void queue_launch(const Launch& launch, cudaStream_t stream) {
  const dim3 grid = launch.grid;
  if (!within(launch.threads, kMaxThreads) || !within(grid.x, kMaxGrid.x) ||
      !within(grid.y, kMaxGrid.y) || !within(grid.z, kMaxGrid.z)) {
    raise_error(cudaErrorInvalidConfiguration, kernel_name(launch), " cannot run as (", grid.x,
                ", ", grid.y, ", ", grid.z, ") blocks of ", launch.threads, " threads");
  } else if (launch.parameter_bytes > kMaxParameterBytes) {
    raise_error(cudaErrorInvalidValue, kernel_name(launch), " has over 4 KiB of parameters");
  } else {
    enqueue(stream, [launch] { run_in_both_orders(launch); });
  }
}

void* shared_memory(const void* key, std::size_t bytes) {
  static auto& buffers = *new std::map<const void*, SharedBuffer>;
  SharedBuffer& buffer = buffers[key];
  if (buffer.memory == nullptr) buffer.memory = operator new (bytes, std::align_val_t{128});
  if (buffer.last_block != block_serial) {
    buffer.last_block = block_serial;
    shared_bytes += bytes;
    if (shared_bytes > kMaxSharedBytes) {
      fail(kernel_name(*running), " uses over 48 KiB of shared memory");
    }
    fill_with_nan(buffer.memory, bytes);
  }
  return buffer.memory;
}

void claim_for_adding(const void* address) {
  const Adder now{block_serial * kMaxThreads + threadIdx.x, barriers_passed()};
  const auto [entry, is_new] = adders.try_emplace(address, now);
  if (is_new && !is_device_memory(address)) {
    fail(kernel_name(*running), " calls add_without_waiting outside global memory");
  }
  const Adder last = std::exchange(entry->second, now);
  if (last.thread / kLanes != now.thread / kLanes) {
    fail("race in ", kernel_name(*running), ": two warps add to one address");
  }
  if (last.thread != now.thread && last.barriers == now.barriers) {
    fail("race in ", kernel_name(*running),
         ": two lanes add to one address with no barrier between");
  }
}

}  // namespace gplvm::harness
