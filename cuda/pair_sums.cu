// Pair sums. A warp owns an 8 x 8 block of pairs, whose squared differences and totals stay on
// chip while it streams its share of the rows past them, 16 at a time: multiply on tensor
// cores, exponentiate, weight and add. Nothing of size rows x pairs is stored. Each share of the
// rows leaves one M x M slice, and the slices are added in a fixed order.
#include "cuda/exp2.cuh"
#include "cuda/formulas.cuh"
#include "cuda/pair_exponents.cuh"

namespace gplvm::cuda {
namespace {

constexpr int kRowsPerPass = 16;
template <class T>
constexpr int kGroup = sizeof(T) == 8 ? GRP : 4;  // Values of m that are worked on together.
template <class T>
constexpr int kResidentBlocks = sizeof(T) == 8 ? FWD64 : FWD32;

template <class T, int Steps>
struct SumsStorage {
  Factor<T> squares[kPairBlock][Steps][kWarpSize];  // Each lane reads back only what it wrote.
  Exp2<T> exp2;
};

template <class T, int Steps>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<T>)
    pair_sums_kernel(const PairTables<T> in, int pair_blocks, int rows_per_slice,
                     MatrixView<T> slices) {
  // Neighbouring warps share their rows, and most often their m, through the first cache.
  const int slice = warp_in_grid() / pair_blocks;
  if (slice >= slices.rows) return;
  constexpr int kHeld = Steps > 0 ? Steps : 1;
  auto& storage = warp_storage<SumsStorage<T, kHeld>>();
  int m0 = 0;
  int k0 = warp_in_grid() % pair_blocks * kPairBlock;
  while (k0 > m0) {
    m0 += kPairBlock;
    k0 -= m0;
  }
  const int own_k = k0 + 2 * (lane_index() % 4);

#pragma unroll
  for (int i = 0; i < kPairBlock * Steps; ++i) {
    storage.squares[i / kHeld][i % kHeld][lane_index()] =
        squared_difference(in, i % kHeld, m0 + i / kHeld, k0);
  }
  storage.exp2.prepare();

  T totals[2][kPairBlock] = {};
  const int end = at_most(in.rows, (slice + 1) * rows_per_slice);
  for (int first = slice * rows_per_slice; first < end; first += kRowsPerPass) {
    const int row = first + 2 * (lane_index() / 4);
    const auto features_of = [&](int m) {
      return load_pack<2>(in.features + row + in.feature_offset(m));
    };
    const Pack<T, 2> weight = load_pack<2>(in.weight + row);
    const Pack<T, 2> others[2] = {features_of(own_k), features_of(own_k + 1)};
    T weighted[4];
#pragma unroll
    for (int e = 0; e < 4; ++e) weighted[e] = weight[e / 2] * others[e % 2][e / 2];

    [[maybe_unused]] Factor<T> rates[1][kHeld][2];
#pragma unroll
    for (int s = 0; s < Steps; ++s) load_rates(in, s, row, rates[0][s]);
#pragma unroll
    for (int i0 = 0; i0 < kPairBlock; i0 += kGroup<T>) {
      // Keeps the compiler from holding every group's operands in registers, which leaves it none
      // to overlap the exponentials with.
      sync_warp();
      Pack<T, 2> own[kGroup<T>];
      T decay[kGroup<T>][4] = {};
#pragma unroll
      for (int i = 0; i < kGroup<T>; ++i) own[i] = features_of(m0 + i0 + i);
      if constexpr (Steps == 0) {
        add_exponents_from_memory<1, kGroup<T>>(in, row, m0 + i0, k0, decay);
      } else {
        Factor<T> squares[kGroup<T>][Steps];
#pragma unroll
        for (int i = 0; i < kGroup<T> * Steps; ++i) {
          squares[i / Steps][i % Steps] = storage.squares[i0 + i / Steps][i % Steps][lane_index()];
        }
        add_exponents(rates, squares, decay);
      }
      storage.exp2.apply(decay, in.offset);
#pragma unroll
      for (int i = 0; i < 4 * kGroup<T>; ++i) {
        const int e = i % 4;
        totals[e % 2][i0 + i / 4] += own[i / 4][e / 2] * weighted[e] * decay[i / 4][e];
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
  constexpr Index kLeastRows = 4 * kRowsPerPass;
  const Index count = call.in.inducing.rows;
  const Index side = divide_up(count, kPairBlock);
  const Index pair_blocks = side * (side + 1) / 2;
  const Index warps = kWaves * queue.multiprocessors * kResidentBlocks<T> * kWarpsPerBlock;
  const Index rows_per_slice = std::max(
      kLeastRows,
      round_up(divide_up(call.in.rows, std::max<Index>(1, warps / pair_blocks)), kRowsPerPass));

  const Scratch<T> slices(queue.memory, std::max<Index>(1, warps / pair_blocks), count * count);
  const MatrixView<T> used = slices.row_range(0, divide_up(call.in.rows, rows_per_slice));
  const PackedPairs<T> packed(queue, call.in);
  with_steps(call.in.inducing.cols, [&](auto steps) {
    launch(queue, pair_sums_kernel<T, steps>, divide_up(used.rows * pair_blocks, kWarpsPerBlock), 1,
           kBlockThreads, packed.tables, static_cast<int>(pair_blocks), static_cast<int>(rows_per_slice), used);
  });
  add_slices(queue, used, count, 1, call.sums, 1, Part::lower);
}

template void run_kernel(const Queue&, const PairSums<float>&);
template void run_kernel(const Queue&, const PairSums<double>&);

}  // namespace gplvm::cuda
