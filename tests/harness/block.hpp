// Runs the threads of one block.
#pragma once

#include <string>

#include "cuda/device.cuh"

namespace gplvm::harness {

inline constexpr unsigned kLanes = 32;
inline constexpr unsigned kMaxThreads = 1024;

enum class Order { ascending, descending };

/// The index that comes at `step` when `count` indices are visited in `order`.
template <class T>
T index_at(T step, T count, Order order) {
  return order == Order::ascending ? step : count - 1 - step;
}

std::string kernel_name(const Launch& launch);

/// A count that rises whenever a warp passes a sync_warp or sync_block.
std::uint64_t barriers_passed();

/// Runs the block at blockIdx, whose linear index is `block`, to its end. A launch runs all its
/// blocks ascending and then all descending.
void run_block(const Launch& launch, Order order, std::uint64_t block);

}  // namespace gplvm::harness
