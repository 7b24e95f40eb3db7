// The kernels that run the shared formulas. Sums are added in an order that only the shape decides.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "cuda/warp.cuh"

namespace gplvm::cuda {

inline constexpr int kFormulaThreads = 256;

/// A block is `width` columns wide, and as many rows high as that leaves.
template <class F>
__global__ void __launch_bounds__(kFormulaThreads)
    map_kernel(const F formula, Index rows, Index cols, unsigned width) {
  const Index j = Index{blockIdx.x} * width + threadIdx.x % width;
  const Index height = kFormulaThreads / width;
  if (j >= cols) return;
  for (Index i = blockIdx.y * height + threadIdx.x / width; i < rows; i += gridDim.y * height) {
    if constexpr (std::is_base_of_v<LaneMap, F>) {
      formula.template run<double>(i, j);
    } else {
      formula(i, j);
    }
  }
}

/// Neighbouring threads should touch neighbouring addresses, above all when they write.
template <class F>
inline constexpr bool kNeighboursShareOutput =
    std::is_base_of_v<RowSum, F> && !std::is_base_of_v<WritesTransposed, F>;

struct SumStorage {
  double totals[kFormulaThreads];
};

/// `sharers` threads of each of gridDim.y blocks work on one output. With several such blocks, each
/// leaves its total in `partials`.
template <class F>
__global__ void __launch_bounds__(kFormulaThreads)
    sum_kernel(const F formula, Index outputs, Index length, unsigned sharers, double* partials) {
  constexpr bool kAlongRows = kNeighboursShareOutput<F>;
  const unsigned per_block = kFormulaThreads / sharers;
  const unsigned sharer = kAlongRows ? threadIdx.x % sharers : threadIdx.x / per_block;
  const Index output = Index{blockIdx.x} * per_block +
                       (kAlongRows ? threadIdx.x / sharers : threadIdx.x % per_block);
  double total = 0;
  if (output < outputs) {
#pragma unroll 4
    for (Index k = blockIdx.y * sharers + sharer; k < length; k += gridDim.y * sharers) {
      total += std::is_base_of_v<RowSum, F> ? formula.term(output, k) : formula.term(k, output);
    }
  }
  double* totals = shared_storage<SumStorage>().totals;
  for (unsigned half = sharers / 2; half > 0; half /= 2) {
    if (sharer >= half && sharer < 2 * half) totals[threadIdx.x] = total;
    sync_block();
    if (sharer < half) total += totals[threadIdx.x + half * (kAlongRows ? 1 : per_block)];
  }
  if (sharer != 0 || output >= outputs) return;
  if (partials) {
    partials[output * gridDim.y + blockIdx.y] = total;
  } else {
    formula.store(output, total);
  }
}

template <class F>
struct FinishSum : RowSum {
  F formula;
  ConstView partials;

  GPLVM_FORMULA double term(Index i, Index j) const { return partials(i, j); }
  GPLVM_FORMULA void store(Index i, double total) const { formula.store(i, total); }
};

inline unsigned power_of_two_for(Index count) {
  return std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(count, 1, kFormulaThreads)));
}

template <class F>
void run_sum(const Queue& queue, Index outputs, Index length, const F& formula) {
  constexpr Index kTermsPerThread = 16;
  const Index busy_threads = queue.multiprocessors * 1024;
  unsigned sharers = power_of_two_for(length / 2);
  if constexpr (!kNeighboursShareOutput<F>) {
    const unsigned widest = kFormulaThreads / std::min(power_of_two_for(outputs), 16U);
    sharers = std::min({sharers, widest, power_of_two_for(busy_threads / outputs)});
  }
  const Index blocks = divide_up(outputs, kFormulaThreads / sharers);
  const Index splits =
      std::min(length / (sharers * kTermsPerThread), busy_threads / (blocks * kFormulaThreads));
  if (splits <= 2) {
    return launch(queue, sum_kernel<F>, blocks, 1, kFormulaThreads, formula, outputs, length,
                  sharers, static_cast<double*>(nullptr));
  }
  const Scratch partials(queue.memory, outputs, splits);
  launch(queue, sum_kernel<F>, blocks, splits, kFormulaThreads, formula, outputs, length, sharers,
         partials.data);
  const unsigned finishers = power_of_two_for(splits);
  launch(queue, sum_kernel<FinishSum<F>>, divide_up(outputs, kFormulaThreads / finishers), 1,
         kFormulaThreads, FinishSum<F>{{}, formula, partials}, outputs, splits, finishers,
         static_cast<double*>(nullptr));
}

template <class F>
void run_formula(const Queue& queue, Index rows, Index cols, const F& formula) {
  if constexpr (std::is_base_of_v<RowSum, F>) {
    if (rows > 0) run_sum(queue, rows, cols, formula);
  } else if constexpr (std::is_base_of_v<ColumnSum, F>) {
    if (cols > 0) run_sum(queue, cols, rows, formula);
  } else if (rows > 0 && cols > 0) {
    // Blocks that span several rows let the first cache serve transposed reads.
    const unsigned width =
        std::min(power_of_two_for(cols), std::max(32U, kFormulaThreads / power_of_two_for(rows)));
    const Index across = divide_up(cols, width);
    const Index down = std::min(divide_up(rows, kFormulaThreads / width),
                                divide_up(queue.multiprocessors * 64, across));
    launch(queue, map_kernel<F>, across, down, kFormulaThreads, formula, rows, cols, width);
  }
}

template <class Catalogue>
void apply_formula(const Queue& queue, Index rows, Index cols, const Catalogue& entry) {
  std::visit([&](const auto& chosen) { run_formula(queue, rows, cols, chosen); }, entry.chosen);
}

/// slices x (out's size). Adds up the partial results that a fused kernel's warps left: element
/// (i, j) of slice s is at slices(s, i * row_step + j * col_step).
template <class T, class Out>
struct AddSlices : ColumnSum {
  MatrixView<const T> slices;
  Index row_step;
  Index col_step;
  MatrixView<Out> out;
  double factor;
  Part part;  ///< all or lower
  Write write;

  /// Neighbouring threads follow the slices' memory order.
  GPLVM_FORMULA Index row(Index index) const {
    return col_step == 1 ? index / out.cols : index % out.rows;
  }
  GPLVM_FORMULA Index col(Index index) const {
    return col_step == 1 ? index % out.cols : index / out.rows;
  }
  GPLVM_FORMULA bool skipped(Index index) const {
    return part == Part::lower && col(index) > row(index);
  }
  GPLVM_FORMULA double term(Index slice, Index index) const {
    return skipped(index) ? 0 : slices(slice, row(index) * row_step + col(index) * col_step);
  }
  GPLVM_FORMULA void store(Index index, double total) const {
    if (skipped(index)) return;
    Out& value = out(row(index), col(index));
    value = static_cast<Out>(factor * total + (write == Write::add ? value : 0));
  }
};

template <class T, class Out>
void add_slices(const Queue& queue, MatrixView<T> slices, Index row_step, Index col_step,
                MatrixView<Out> out, double factor = 1, Part part = Part::all,
                Write write = Write::add) {
  run_formula(queue, slices.rows, out.size(),
              AddSlices<T, Out>{{}, slices, row_step, col_step, out, factor, part, write});
}

}  // namespace gplvm::cuda
