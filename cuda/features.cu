// Gaussian features and their gradient. A warp takes 32 rows, one per lane, against 16 inducing
// inputs held in registers. The backward pass stores nothing of size rows x M.
#include <numbers>

#include "cuda/exp2.cuh"
#include "cuda/formulas.cuh"

namespace gplvm::cuda {
namespace {

constexpr int kTile = 16;  // Inducing inputs, and dimensions staged at once.
template <class T>
constexpr int kBackwardBlocks = sizeof(T) == 8 ? 3 : 4;

template <class T>
struct FeatureStorage {
  Pack<T, kTile> inducing[kTile];    // dimension x inducing input
  T exchange[kWarpSize][kTile + 1];  // Lets row-major memory be read and written along its rows.
};

/// Calls visit(q, z, center, precision) for each dimension of one row, with z the tile's inducing
/// coordinates in it.
template <class T, class Visit>
__device__ __forceinline__ void for_each_dimension(const FeatureInputs<T>& in, int row, int m0,
                                                   FeatureStorage<T>& storage, Visit visit) {
  const int dims = static_cast<int>(in.inducing.cols);
  const T* own = in.inducing.row(at_most<Index>(m0 + lane_index() % kTile, in.inducing.rows - 1));
  const T* centers = in.center.data + row;
  const T* precisions = in.precision.data + row;
  T next_center = *centers;
  T next_precision = *precisions;
  for (int q0 = 0; q0 < dims; q0 += kTile) {
    const int staged = at_most(dims - q0, kTile);
    sync_warp();
#pragma unroll
    for (int pass = 0; pass < kTile / 2; ++pass) {
      const int q = 2 * pass + lane_index() / kTile;
      if (q < staged) storage.inducing[q].values[lane_index() % kTile] = own[q0 + q];
    }
    sync_warp();
#pragma unroll 1
    for (int q = 0; q < staged; ++q) {
      const T center = next_center;
      const T precision = next_precision;
      if (q0 + q + 1 < dims) {  // In flight during this dimension's arithmetic.
        next_center = *(centers += in.center.stride);
        next_precision = *(precisions += in.precision.stride);
      }
      visit(q0 + q, storage.inducing[q], center, precision);
    }
  }
}

template <class T>
__device__ __forceinline__ void find_features(const FeatureInputs<T>& in, int row, int m0,
                                              FeatureStorage<T>& storage, T (&out)[kTile]) {
  const Exp2<T> exp2;
  T exponents[kTile / 8][2][4] = {};
  for_each_dimension(in, row, m0, storage,
                     [&](int, const Pack<T, kTile> position, T center, T precision) {
                       const T slope = precision * static_cast<T>(-std::numbers::log2e / 2);
#pragma unroll
                       for (int i = 0; i < kTile; ++i) {
                         const T difference = center - position[i];
                         exponents[i / 8][i / 4 % 2][i % 4] += difference * slope * difference;
                       }
                     });
  const T amplitude = in.amplitude[row];
  bool is_nan[kTile];  // The exponential's clamp would hide a negative NaN.
#pragma unroll
  for (int i = 0; i < kTile; ++i)
    is_nan[i] = exponents[i / 8][i / 4 % 2][i % 4] != exponents[i / 8][i / 4 % 2][i % 4];
#pragma unroll
  for (int i = 0; i < kTile; ++i) {
    if (i % 8 == 0) exp2.template apply<false>(exponents[i / 8]);
    out[i] = is_nan[i] ? static_cast<T>(NAN) : amplitude * exponents[i / 8][i / 4 % 2][i % 4];
  }
}

/// Where this lane's 16 elements of a tile lie in a matrix. In a feature-major one they are its own
/// row's. In a row-major one the warp covers two whole rows at a time, and goes through `exchange`.
struct TileAccess {
  Layout layout;
  int row;
  int m;
  int inside;  ///< How many of the elements the matrix has.

  __device__ __forceinline__ TileAccess(Layout of, int first_row, int m0, Index rows, Index count)
      : layout(of) {
    const bool own_row = layout == Layout::feature_major;
    row = first_row + (own_row ? lane_index() : lane_index() / kTile);
    m = m0 + (own_row ? 0 : lane_index() % kTile);
    inside = row >= rows || m >= count
                 ? 0
                 : static_cast<int>(own_row ? count - m : (rows - row + 1) / 2);
  }

  /// Calls visit(i, element) for the elements inside.
  template <class T, class Visit>
  __device__ __forceinline__ void for_each(MatrixView<T> matrix, Visit visit) const {
    const bool own_row = layout == Layout::feature_major;
    const Index step = own_row ? matrix.stride : 2 * matrix.stride;
    Index offset = own_row ? m * matrix.stride + row : row * matrix.stride + m;
#pragma unroll
    for (int i = 0; i < kTile; ++i, offset += step) {
      if (i < inside) visit(i, matrix.data[offset]);
    }
  }
};

/// Moves a tile between its two arrangements: a row per lane, and TileAccess's row-major one.
template <class T>
__device__ __forceinline__ void exchange(FeatureStorage<T>& storage, bool to_own_row,
                                         T (&values)[kTile]) {
  const auto slot = [&](bool own_row, int i) -> T& {
    return own_row ? storage.exchange[lane_index()][i]
                   : storage.exchange[2 * i + lane_index() / kTile][lane_index() % kTile];
  };
#pragma unroll
  for (int i = 0; i < kTile; ++i) slot(!to_own_row, i) = values[i];
  sync_warp();
#pragma unroll
  for (int i = 0; i < kTile; ++i) values[i] = slot(to_own_row, i);
}

/// Neighbouring warps take neighbouring tiles of the same rows.
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    features_kernel(const Features<T> call, Index rows, int tiles, int items) {
  auto& storage = warp_storage<FeatureStorage<T>>();
  if (warp_in_grid() >= items) return;
  const int first_row = warp_in_grid() / tiles * kWarpSize;
  const int m0 = warp_in_grid() % tiles * kTile;
  T features[kTile];
  find_features(call.in, first_row + lane_index(), m0, storage, features);
  if (call.layout == Layout::row_major) exchange(storage, false, features);
  TileAccess(call.layout, first_row, m0, rows, call.in.inducing.rows)
      .for_each(call.out, [&](int i, T& element) { element = features[i]; });
}

/// The gradients of this lane's row's log features; zero outside the matrix.
template <class T>
__device__ __forceinline__ void find_products(const FeaturesVjp<T>& call, int first_row, int m0,
                                              FeatureStorage<T>& storage, T (&out)[kTile]) {
  const FeatureCotangents<T>& from = call.from;
  const auto tile = [&](Layout layout) {
    return TileAccess(layout, first_row, m0, call.in.rows, call.in.inducing.rows);
  };
#pragma unroll
  for (int i = 0; i < kTile; ++i) out[i] = 0;
  if (from.cotangent.given()) {
    T features[kTile] = {};
    tile(from.layout).for_each(from.cotangent, [&](int i, T element) { out[i] = element; });
    tile(from.layout).for_each(from.features, [&](int i, T element) { features[i] = element; });
#pragma unroll
    for (int i = 0; i < kTile; ++i) out[i] *= features[i];
    if (from.layout == Layout::row_major) exchange(storage, true, out);
  }
  if (from.log_cotangent.given()) {
    T more[kTile] = {};
    tile(Layout::feature_major).for_each(from.log_cotangent, [&](int i, T element) {
      more[i] = element;
    });
#pragma unroll
    for (int i = 0; i < kTile; ++i) out[i] += more[i];
  }
}

template <class T>
__device__ __forceinline__ void accumulate(bool is_first, T* total, T value) {
  if (is_first) {
    *total = value;
  } else {
    add_without_waiting(total, value);
  }
}

/// A lane owns its row's moments. Each warp adds into its own Q x M slice of d_inducing.
template <class T>
__global__ void __launch_bounds__(kBlockThreads, kBackwardBlocks<T>)
    features_vjp_kernel(const FeaturesVjp<T> call, MatrixView<T> d_inducing_slices) {
  auto& storage = warp_storage<FeatureStorage<T>>();
  const FeatureInputs<T>& in = call.in;
  const int count = static_cast<int>(in.inducing.rows);

  for (int first_row = warp_in_grid() * kWarpSize; first_row < in.rows;
       first_row += warps_in_grid() * kWarpSize) {
    const int row = first_row + lane_index();
    const T weight = in.weight[row];
    T zeroth = 0;
    for (int m0 = 0; m0 < count; m0 += kTile) {
      T products[kTile];
      find_products(call, first_row, m0, storage, products);
#pragma unroll
      for (int i = 0; i < kTile; ++i) zeroth += products[i];
      T* first_moment = call.moments.first.data + row;
      T* second_moment = call.moments.second.data + row;
      T* d_inducing = d_inducing_slices.row(warp_in_grid()) + m0 + lane_index();
      const bool has_inducing = lane_index() < kTile && m0 + lane_index() < count;
      for_each_dimension(in, row, m0, storage,
                         [&](int q, const Pack<T, kTile> position, T center, T precision) {
                           T first[2] = {};
                           T second[2] = {};
                           T pulls[kTile];
#pragma unroll
                           for (int i = 0; i < kTile; ++i) {
                             const T difference = center - position[i];
                             const T moment = products[i] * difference;
                             first[i % 2] += moment;
                             second[i % 2] += moment * difference;
                             pulls[i] = moment * (precision * weight);
                           }
                           accumulate(m0 == 0, first_moment, first[0] + first[1]);
                           accumulate(m0 == 0, second_moment, second[0] + second[1]);
                           first_moment += call.moments.first.stride;
                           second_moment += call.moments.second.stride;
                           const T total = sum_and_scatter<kWarpSize>(pulls);
                           if (has_inducing) add_without_waiting(d_inducing + q * count, total);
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
  launch(queue, features_kernel<T>, divide_up(items, kWarpsPerBlock), 1, kBlockThreads, call, rows,
         static_cast<int>(tiles), static_cast<int>(items));
}

template <class T>
void run_kernel(const Queue& queue, const FeaturesVjp<T>& call) {
  const Index size = call.in.inducing.size();
  const Index blocks = resident_blocks(queue, kBackwardBlocks<T>,
                                       divide_up(call.in.rows, kWarpSize), size * Index{sizeof(T)});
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
