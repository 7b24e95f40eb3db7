// Sparse products, with the lanes along K so that each entry moves whole lines. Every output has
// one owner, which takes its entries in order.
#include "cuda/warp.cuh"

namespace gplvm::cuda {
namespace {

constexpr int kValuesPerLane = 4;

/// blockIdx.x is the row, counted from `first_row`. Writes its entries into columns x rows zeros.
__global__ void __launch_bounds__(kBlockThreads)
    spread_kernel(const SparseToColumns call, Index first_row, View by_column) {
  const Index i = first_row + blockIdx.x;
  for (Index e = call.pattern.begin(i) + threadIdx.x; e < call.pattern.end(i); e += kBlockThreads) {
    const Index d = call.pattern.columns[e] - call.first_column;
    if (d >= 0 && d < by_column.rows) by_column(d, blockIdx.x) = call.values[e];
  }
}

/// A warp owns one column and 128 values of K. It looks at 32 rows at once, and adds those that
/// have an entry.
__global__ void __launch_bounds__(kBlockThreads)
    to_columns_kernel(ConstView by_column, ConstView rows, View out) {
  const Index d = warp_in_grid();
  if (d >= out.rows) return;
  const Index first_k = Index{blockIdx.y} * kValuesPerLane * kWarpSize + lane_index();
  double totals[kValuesPerLane] = {};
  const auto read = [&](Index i) { return i < by_column.cols ? by_column(d, i) : 0; };
  double next = read(lane_index());
  for (Index first = 0; first < by_column.cols; first += kWarpSize) {
    const double value = next;
    next = read(first + kWarpSize + lane_index());
    for (unsigned waiting = ballot(value != 0); waiting != 0; waiting &= waiting - 1) {
      const int source = lowest_lane(waiting);
      const double factor = shuffle(value, source);
#pragma unroll
      for (int v = 0; v < kValuesPerLane; ++v) {
        const Index k = first_k + v * kWarpSize;
        if (k < out.cols) totals[v] += factor * rows(first + source, k);
      }
    }
  }
#pragma unroll
  for (int v = 0; v < kValuesPerLane; ++v) {
    const Index k = first_k + v * kWarpSize;
    if (k < out.cols && totals[v] != 0) out(d, k) += totals[v];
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
  // A dense copy of a few rows gives every column its entries in order, with no sort.
  constexpr Index kMostValues = Index{1} << 24;
  const Index rows = call.pattern.rows.count;
  const Index rows_at_once = std::clamp<Index>(kMostValues / call.out.rows, 1, 2048);
  const Scratch storage(queue.memory, call.out.rows, rows_at_once);
  for (Index first = 0; first < rows; first += rows_at_once) {
    const View by_column(storage.data, call.out.rows, std::min(rows_at_once, rows - first));
    queue.zero(by_column);
    launch(queue, spread_kernel, by_column.cols, 1, kBlockThreads, call, first, by_column);
    launch(queue, to_columns_kernel, divide_up(call.out.rows, kWarpsPerBlock),
           divide_up(call.out.cols, kValuesPerLane * kWarpSize), kBlockThreads,
           ConstView(by_column), call.rows.row_range(first, by_column.cols), call.out);
  }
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
