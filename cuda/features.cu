// Gaussian features and their gradient. A warp takes 32 rows, one per lane, against 16 inducing
// inputs held in registers. The backward pass recomputes the features and stores no product.
#include <numbers>

#include "cuda/exp2.cuh"
#include "cuda/formulas.cuh"

namespace gplvm::cuda {
namespace {

constexpr int kTile = 16;  // Inducing inputs, and dimensions staged at once.
constexpr int kBackwardBlocks = 4;

template <class T>
struct FeatureStorage {
  Pack<T, kTile> inducing[kTile];     // dimension x inducing input
  T exchange[kWarpSize][kTile + 1];  // Lets row-major memory be read and written along its rows.
  Exp2<T> exp2;
};

/// Calls visit(q, z) for each dimension, with z the tile's inducing coordinates in it.
template <class T, class Visit>
__device__ __forceinline__ void for_each_dimension(MatrixView<const T> inducing, int m0,
                                                   FeatureStorage<T>& storage, Visit visit) {
  const int dims = static_cast<int>(inducing.cols);
  const T* own = inducing.row(at_most<Index>(m0 + lane_index() % kTile, inducing.rows - 1));
  for (int q0 = 0; q0 < dims; q0 += kTile) {
    const int staged = at_most(dims - q0, kTile);
    sync_warp();
    for (int q = lane_index() / kTile; q < staged; q += kWarpSize / kTile) {
      storage.inducing[q].values[lane_index() % kTile] = own[q0 + q];
    }
    sync_warp();
#pragma unroll 2
    for (int q = 0; q < staged; ++q) visit(q0 + q, storage.inducing[q]);
  }
}

template <class T>
__device__ __forceinline__ void find_features(const FeatureInputs<T>& in, Index row, int m0,
                                              FeatureStorage<T>& storage, T (&out)[kTile]) {
#pragma unroll
  for (int i = 0; i < kTile; ++i) out[i] = 0;
  for_each_dimension(in.inducing, m0, storage, [&](int q, const Pack<T, kTile> position) {
    const T center = in.center(q, row);
    const T slope = in.precision(q, row) * static_cast<T>(-std::numbers::log2e / 2);
#pragma unroll
    for (int i = 0; i < kTile; ++i) {
      const T difference = center - position[i];
      out[i] += difference * slope * difference;
    }
  });
  const T amplitude = in.amplitude[row];
#pragma unroll
  for (int i = 0; i < kTile; ++i) out[i] = amplitude * storage.exp2(out[i], 0);
}

/// Calls visit(row, m, slot) for this lane's share of a row-major tile, two rows at a time.
template <class T, class Visit>
__device__ __forceinline__ void for_each_exchange_slot(Index first_row, int m0,
                                                       FeatureStorage<T>& storage, Visit visit) {
  const int i = lane_index() % kTile;
#pragma unroll
  for (int pass = 0; pass < kTile; ++pass) {
    const int r = 2 * pass + lane_index() / kTile;
    visit(first_row + r, m0 + i, storage.exchange[r][i]);
  }
}

/// Neighbouring warps take neighbouring tiles of the same rows.
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    features_kernel(const Features<T> call, int tiles, int items) {
  auto& storage = warp_storage<FeatureStorage<T>>();
  if (warp_in_grid() >= items) return;
  storage.exp2.prepare();
  const Index first_row = Index{warp_in_grid() / tiles} * kWarpSize;
  const int m0 = warp_in_grid() % tiles * kTile;
  T features[kTile];
  find_features(call.in, first_row + lane_index(), m0, storage, features);

  if (call.layout == Layout::feature_major) {
#pragma unroll
    for (int i = 0; i < kTile; ++i) {
      if (m0 + i < call.in.inducing.rows) call.out(m0 + i, first_row + lane_index()) = features[i];
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kTile; ++i) storage.exchange[lane_index()][i] = features[i];
  sync_warp();
  for_each_exchange_slot(first_row, m0, storage, [&](Index row, int m, T slot) {
    if (row < call.in.rows && m < call.in.inducing.rows) call.out(row, m) = slot;
  });
}

/// Zero outside the matrix.
template <class T>
__device__ __forceinline__ void load_cotangents(const FeaturesVjp<T>& call, Index first_row, int m0,
                                                FeatureStorage<T>& storage, T (&out)[kTile]) {
  const auto inside = [&](Index row, int m) {
    return row < call.in.rows && m < call.in.inducing.rows;
  };
  if (call.layout == Layout::feature_major) {
    const Index row = first_row + lane_index();
#pragma unroll
    for (int i = 0; i < kTile; ++i) out[i] = inside(row, m0 + i) ? call.cotangent(m0 + i, row) : 0;
    return;
  }
  for_each_exchange_slot(first_row, m0, storage, [&](Index row, int m, T& slot) {
    slot = inside(row, m) ? call.cotangent(row, m) : 0;
  });
  sync_warp();
#pragma unroll
  for (int i = 0; i < kTile; ++i) out[i] = storage.exchange[lane_index()][i];
}

/// A lane owns its row's moments. Each warp adds into its own Q x M slice of d_inducing.
template <class T>
__global__ void __launch_bounds__(kBlockThreads, kBackwardBlocks)
    features_vjp_kernel(const FeaturesVjp<T> call, MatrixView<T> d_inducing_slices) {
  auto& storage = warp_storage<FeatureStorage<T>>();
  storage.exp2.prepare();
  const FeatureInputs<T>& in = call.in;
  const int count = static_cast<int>(in.inducing.rows);
  T* d_inducing = d_inducing_slices.row(warp_in_grid());

  for (Index first_row = Index{warp_in_grid()} * kWarpSize; first_row < in.rows;
       first_row += Index{warps_in_grid()} * kWarpSize) {
    const Index row = first_row + lane_index();
    const T weight = in.weight[row];
    T zeroth = 0;
    for (int m0 = 0; m0 < count; m0 += kTile) {
      T products[kTile];
      T features[kTile];
      load_cotangents(call, first_row, m0, storage, products);
      find_features(in, row, m0, storage, features);
#pragma unroll
      for (int i = 0; i < kTile; ++i) {
        products[i] *= features[i];
        zeroth += products[i];
      }
      for_each_dimension(in.inducing, m0, storage, [&](int q, const Pack<T, kTile> position) {
        const T center = in.center(q, row);
        const T pull = in.precision(q, row) * weight;
        T first = m0 == 0 ? 0 : call.moments.first(q, row);
        T second = m0 == 0 ? 0 : call.moments.second(q, row);
        T pulls[kTile];
#pragma unroll
        for (int i = 0; i < kTile; ++i) {
          const T difference = center - position[i];
          const T moment = products[i] * difference;
          first += moment;
          second += moment * difference;
          pulls[i] = moment * pull;
        }
        call.moments.first(q, row) = first;
        call.moments.second(q, row) = second;
        const T total = sum_and_scatter<kWarpSize>(pulls);
        if (lane_index() < kTile && m0 + lane_index() < count) {
          add_without_waiting(d_inducing + q * count + m0 + lane_index(), total);
        }
      });
    }
    call.moments.zeroth[row] = zeroth;
  }
}

}  // namespace

template <class T>
void run_kernel(const Queue& queue, const Features<T>& call) {
  const Index rows =
      call.layout == Layout::feature_major ? round_up(call.in.rows, kRowPadding) : call.in.rows;
  const Index tiles = divide_up(call.in.inducing.rows, kTile);
  const Index items = divide_up(rows, kWarpSize) * tiles;
  launch(queue, features_kernel<T>, divide_up(items, kWarpsPerBlock), 1, kBlockThreads, call,
         static_cast<int>(tiles), static_cast<int>(items));
}

template <class T>
void run_kernel(const Queue& queue, const FeaturesVjp<T>& call) {
  const Index size = call.in.inducing.size();
  const Index blocks = resident_blocks(queue, kBackwardBlocks, divide_up(call.in.rows, kWarpSize),
                                       size * Index{sizeof(T)});
  const Scratch<T> slices(queue.memory, blocks * kWarpsPerBlock, size);
  queue.zero(slices);
  launch(queue, features_vjp_kernel<T>, blocks, 1, kBlockThreads, call, MatrixView<T>(slices));
  add_slices(queue, slices, 1, call.in.inducing.rows, call.d_inducing);
}

template void run_kernel(const Queue&, const Features<float>&);
template void run_kernel(const Queue&, const Features<double>&);
template void run_kernel(const Queue&, const FeaturesVjp<float>&);
template void run_kernel(const Queue&, const FeaturesVjp<double>&);

}  // namespace gplvm::cuda
