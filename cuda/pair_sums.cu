// Pair sums. A warp owns an 8 x 8 block of pairs, whose squared differences and totals stay on
// chip while it streams its share of the rows past them, 32 at a time: multiply on tensor
// cores, exponentiate, weight and add. Nothing of size rows x pairs is stored. Each share of the
// rows leaves one M x M slice, and the slices are added in a fixed order.
#include "cuda/exp2.cuh"
#include "cuda/formulas.cuh"
#include "cuda/pair_exponents.cuh"

namespace gplvm::cuda {
namespace {

constexpr int kResidentBlocks = 3;  // On an H100, 2 and 4 were both slower.

/// Each lane reads back only what it wrote. In registers they would crowd out the exponentials.
template <class T, int Steps>
struct SquareStorage {
  Square<T> squares[kPairBlock][Steps][kWarpSize];
};

template <class T, int Steps, bool MinusOne>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    pair_sums_kernel(const PairTables<T> in, int pair_blocks, int rows_per_slice,
                     MatrixView<T> slices) {
  // Neighbouring warps share their rows, and most often their m, through the first cache.
  const int slice = warp_in_grid() / pair_blocks;
  if (slice >= slices.rows) return;
  int m0 = 0;
  int k0 = warp_in_grid() % pair_blocks * kPairBlock;
  while (k0 > m0) {
    m0 += kPairBlock;
    k0 -= m0;
  }
  const int own_k = k0 + 2 * (lane_index() % 4);

  constexpr int kHeld = Steps > 0 ? Steps : 1;
  constexpr int kGroup = Steps > 0 ? 1 : 4;  // Values of m that share one reading of the rates.
  auto& squares = warp_storage<SquareStorage<T, kHeld>>().squares;
#pragma unroll
  for (int i = 0; i < kPairBlock * Steps; ++i) {
    squares[i / kHeld][i % kHeld][lane_index()] =
        squared_difference(in, i % kHeld, m0 + i / kHeld, k0);
  }

  const Exp2<T> exp2;
  T totals[2][kPairBlock] = {};
  const int end = at_most(in.rows, (slice + 1) * rows_per_slice);
  for (int first = slice * rows_per_slice; first < end; first += kTileRows) {
    const int row = first + 4 * (lane_index() / 4);
    [[maybe_unused]] Rate<T> rates[kHeld][4];
#pragma unroll
    for (int s = 0; s < Steps; ++s) load_rates(in, s, row, rates[s]);
    const Pack<T, 4> weight = load_pack<4>(in.weight + row);
    Pack<T, 4> others[2] = {in.features_of(own_k, row), in.features_of(own_k + 1, row)};
#pragma unroll
    for (int e = 0; e < 8; ++e) others[e / 4].values[e % 4] *= weight[e % 4];

#pragma unroll
    for (int i0 = 0; i0 < kPairBlock; i0 += kGroup) {
      T decay[kGroup][2][4] = {};
      if constexpr (Steps == 0) {
        add_exponents_from_memory(in, row, m0 + i0, k0, decay);
      } else {
        // Keeps the compiler from loading every m's operands at the start.
        sync_warp();
        Square<T> own_squares[Steps];
#pragma unroll
        for (int s = 0; s < Steps; ++s) own_squares[s] = squares[i0][s][lane_index()];
        add_exponents(rates, own_squares, decay[0]);
      }
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        const Pack<T, 4> own = in.features_of(m0 + i0 + i, row);
        exp2.template apply<MinusOne>(decay[i]);
#pragma unroll
        for (int e = 0; e < 8; ++e) {
          totals[e % 2][i0 + i] += own[e / 2] * others[e % 2][e / 2] * at(decay[i], e / 2, e % 2);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 2 * kPairBlock; ++i) {
    T total = totals[i % 2][i / 2];
#pragma unroll
    for (int mask = 4; mask < kWarpSize; mask *= 2) total += shuffle_xor(total, mask);
    const int m = m0 + i / 2;
    const int k = own_k + i % 2;
    if (lane_index() < 4 && m < in.count && k <= m) slices(slice, m * in.count + k) = total;
  }
}

}  // namespace

template <class T>
void run_kernel(const Queue& queue, const PairSums<T>& call) {
  constexpr Index kWaves = 4;  // So that the last, partly filled wave costs little.
  constexpr Index kLeastRows = 2 * kTileRows;
  const Index count = call.in.inducing.rows;
  const Index side = divide_up(count, kPairBlock);
  const Index pair_blocks = side * (side + 1) / 2;
  const Index warps = kWaves * queue.multiprocessors * kResidentBlocks * kWarpsPerBlock;
  const Index rows_per_slice = std::max(
      kLeastRows,
      round_up(divide_up(call.in.rows, std::max<Index>(1, warps / pair_blocks)), kTileRows));

  const Scratch<T> slices(queue.memory, std::max<Index>(1, warps / pair_blocks), count * count);
  const MatrixView<T> used = slices.row_range(0, divide_up(call.in.rows, rows_per_slice));
  const PackedPairs<T> packed(queue, call.in);
  with_variant(call.in, [&](auto steps, auto minus_one) {
    launch(queue, pair_sums_kernel<T, steps, minus_one>,
           divide_up(used.rows * pair_blocks, kWarpsPerBlock), 1, kBlockThreads, packed.tables,
           static_cast<int>(pair_blocks), static_cast<int>(rows_per_slice), used);
  });
  add_slices(queue, used, count, 1, call.sums, 1, Part::lower);
}

template void run_kernel(const Queue&, const PairSums<float>&);
template void run_kernel(const Queue&, const PairSums<double>&);

}  // namespace gplvm::cuda
