// Sparse products, with the lanes along K so that each entry moves whole lines. Every output has
// one owner, which takes its entries in order.
#include "cuda/warp.cuh"

namespace gplvm::cuda {
namespace {

/// A warp owns 32 values of K in the columns of one residue class. Its lanes look at 32 entries at
/// once, and then it adds those that are its own.
__global__ void __launch_bounds__(kBlockThreads)
    to_columns_kernel(const SparseToColumns call, int classes) {
  const int own_class = warp_in_grid() % classes;
  const Index first_k = Index{warp_in_grid() / classes} * kWarpSize;
  if (first_k >= call.out.cols) return;
  const Index k = first_k + lane_index();
  for (Index i = 0; i < call.pattern.rows.count; ++i) {
    const double row_value = k < call.out.cols ? call.rows(i, k) : 0;
    const Index end = call.pattern.end(i);
    for (Index first = call.pattern.begin(i); first < end; first += kWarpSize) {
      const Index e = first + lane_index();
      const int d = e < end ? call.pattern.columns[e] - static_cast<int>(call.first_column) : -1;
      const bool mine = d >= 0 && d < call.out.rows && d % classes == own_class;
      const double value = mine ? call.values[e] : 0;
      for (unsigned waiting = ballot(mine); waiting != 0; waiting &= waiting - 1) {
        const int source = lowest_lane(waiting);
        const int column = shuffle(d, source);
        const double factor = shuffle(value, source);
        if (k < call.out.cols) add_without_waiting(&call.out(column, k), factor * row_value);
      }
    }
  }
}

/// blockIdx.x is the row.
__global__ void __launch_bounds__(kBlockThreads) to_rows_kernel(const SparseToRows call) {
  const Index i = blockIdx.x;
  for (Index k = blockIdx.y * kBlockThreads + threadIdx.x; k < call.out.cols;
       k += gridDim.y * kBlockThreads) {
    double total = 0;
#pragma unroll 4
    for (Index e = call.pattern.begin(i); e < call.pattern.end(i); ++e) {
      const Index d = call.pattern.columns[e] - call.first_column;
      if (d >= 0 && d < call.columns.rows) total += call.values[e] * call.columns(d, k);
    }
    call.out(i, k) = total;
  }
}

/// blockIdx.x is the row, and a warp takes one entry at a time.
__global__ void __launch_bounds__(kBlockThreads) to_entries_kernel(const SparseToEntries call) {
  const Index i = blockIdx.x;
  for (Index e = call.pattern.begin(i) + blockIdx.y * kWarpsPerBlock + threadIdx.x / kWarpSize;
       e < call.pattern.end(i); e += gridDim.y * kWarpsPerBlock) {
    const Index d = call.pattern.columns[e] - call.first_column;
    if (d < 0 || d >= call.columns.rows) continue;
    double share[1] = {};
#pragma unroll 4
    for (Index k = lane_index(); k < call.rows.cols; k += kWarpSize)
      share[0] += call.rows(i, k) * call.columns(d, k);
    const double total = sum_and_scatter<kWarpSize>(share);
    if (lane_index() == 0) call.out[e] = total + (call.add ? call.out[e] : 0);
  }
}

/// How many blocks should share one of `items` for the GPU to be full.
Index blocks_per_item(const Queue& queue, Index items) {
  return divide_up(16 * queue.multiprocessors, items);
}

}  // namespace

void run_kernel(const Queue& queue, const SparseToColumns& call) {
  const Index strips = divide_up(call.out.cols, kWarpSize);
  const Index classes = std::min<Index>(blocks_per_item(queue, strips) * 2, kWarpSize);
  launch(queue, to_columns_kernel, divide_up(strips * classes, kWarpsPerBlock), 1, kBlockThreads,
         call, static_cast<int>(classes));
}

void run_kernel(const Queue& queue, const SparseToRows& call) {
  launch(
      queue, to_rows_kernel, call.out.rows,
      std::min(divide_up(call.out.cols, kBlockThreads), 4 * blocks_per_item(queue, call.out.rows)),
      kBlockThreads, call);
}

void run_kernel(const Queue& queue, const SparseToEntries& call) {
  launch(queue, to_entries_kernel, call.rows.rows,
         std::min<Index>(blocks_per_item(queue, call.rows.rows), 16), kBlockThreads, call);
}

}  // namespace gplvm::cuda
