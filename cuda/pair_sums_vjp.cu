// The gradient of the pair sums. A warp owns 32 rows and walks the triangle of pairs in steps
// (m, k0 .. k0 + 7). Each step recomputes its terms U = cotangent h_m h_k exp(-t) and feeds them,
// in registers, to two more tensor-core products:
//
//   d_rate (rows x Q)   -= U squares                  held until the walk ends
//   dots (Q x pairs)     = (weight rate)^T U          folded into d_inducing at once
//
// The second sums over rows, so U is transposed through shared memory. With g = lane / 4 and
// t = lane % 4, a lane has rows 4 g .. 4 g + 3 of the pairs 2 t and 2 t + 1.
//
// When there are too few rows to fill the GPU, several warps share a walk, each with its own slice
// of the outputs. blockIdx.y picks 16 dimensions of the gradients.
#include "cuda/exp2.cuh"
#include "cuda/formulas.cuh"
#include "cuda/pair_exponents.cuh"

namespace gplvm::cuda {
namespace {

constexpr int kRows = 32;
[[maybe_unused]] constexpr int kUnroll = UNROLL;
template <class T>
constexpr int kResidentBlocks = sizeof(T) == 8 ? BWD64 : BWD32;

template <class T>
struct WalkStorage {
  static constexpr int kChunk = 16 / sizeof(T);
  // Two buffers, so that a step needs one barrier. The padding in slot() keeps both the writes and
  // the transposed reads free of bank conflicts.
  Pack<T, kChunk> terms[2][4 / kChunk][88];
  T d_own[2][4][kWarpSize + (sizeof(T) == 8 ? 4 : 8)];  // Each lane's share, by row within its four.
  Exp2<T> exp2;

  static __device__ __forceinline__ int slot(int pair, int row_group) {
    return 44 * (pair % 2) + 10 * (pair / 2) + row_group;
  }
};

/// The cotangent of each pair k <= m, and zero elsewhere.
template <class T>
struct PairCotangents {
  MatrixView<const T> in;
  MatrixView<T> out;

  GPLVM_FORMULA void operator()(Index m, Index k) const {
    out(m, k) = k > m ? T{0} : k == m ? in(m, k) / 2 : in(m, k);
  }
};

template <class T>
struct WalkPlan {
  int row_tiles;
  int shares;  // Of one walk.
  int steps;   // In one walk.
  int cotangent_stride;
  const T* cotangents;
  Index share_stride;
  MatrixView<T> d_features;
  MatrixView<T> d_rate;
  MatrixView<T> d_inducing_slices;  // Two of M x padded Q per warp, halved.
};

template <class T, int Steps>
class Walk {
  static constexpr int kHeld = Steps > 0 ? Steps : 1;
  static constexpr int kDimTiles = Steps == 1 || Steps == 2 ? 1 : 2;  // Of eight dimensions.
  static constexpr int kChunk = WalkStorage<T>::kChunk;

 public:
  __device__ __forceinline__ Walk(const PairTables<T>& in, const WalkPlan<T>& plan, int item)
      : in_(in),
        plan_(plan),
        storage_(warp_storage<WalkStorage<T>>()),
        share_(item / plan.row_tiles),
        own_row_(item % plan.row_tiles * kRows + 4 * g_),
        d_features_(plan.d_features.data + share_ * plan.share_stride + own_row_ + t_),
        d_inducing_(plan.d_inducing_slices.row(2 * warp_in_grid() + t_ / 2) + own_dimension() + 8 * (t_ % 2)) {
#pragma unroll
    for (int i = 0; i < 2 * Steps; ++i) {
      load_rates(in_, i / 2, own_row_ + 2 * (i % 2), rates_[i % 2][i / 2]);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = own_row_ + 4 * (t_ + 4 * half - g_);
      const Pack<T, 4> weight = load_pack<4>(in_.weight + row);
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const Pack<T, 4> rate = load_pack<4>(in_.rate + row + in_.rate_offset(own_dimension() + 8 * j));
#pragma unroll
        for (int r = 0; r < 4; ++r) {
          weighted_rates_[j][4 * half + r] = Factor<T>::of(j < kDimTiles ? weight[r] * rate[r] : T{0});
        }
      }
    }
  }

  /// The steps (m, k0 ..) for m in [m_begin, m_end).
  __device__ __forceinline__ void walk_column(int k0, int m_begin, int m_end) {
    Column column(*this, k0);
    Line line(*this, m_begin, k0);
#pragma unroll kUnroll
    for (int m = m_begin; m < m_end; ++m) step(line, m, at_most(m + 1, m_end - 1), column);
    sync_warp();
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      const int k = k0 + 2 * t_ + c;
      if (k >= in_.count) continue;
#pragma unroll
      for (int r = 0; r < 4; ++r) add_to_feature(k, r - t_, column.d_features[c][r]);
#pragma unroll
      for (int j = 0; j < kDimTiles; ++j) add_to_inducing(k, j - t_ % 2, column.d_inducing[j][c]);
    }
  }

  __device__ __forceinline__ void finish() const {
    T* out = plan_.d_rate.data + share_ * plan_.share_stride + own_row_;
#pragma unroll
    for (int i = 0; i < 8 * kDimTiles; ++i) {
      const int tile = i / 4 % 2;
      const int q = first_dimension() + 8 * (i / 8) + 2 * t_ + i % 2;
      if (q < in_.dims) {
        out[q * plan_.d_rate.stride + 2 * tile + i / 2 % 2] = -d_rate_[tile][i / 8][i % 4];
      }
    }
  }

 private:
  /// What stays fixed, and what is added up, while m runs down one block of k.
  struct Column {
    int k0;
    Pack<T, 4> features[2];
    T for_exponents[kHeld];
    T for_gradients[kDimTiles][2];
    T d_features[2][4] = {};
    T d_inducing[kDimTiles][2] = {};

    __device__ __forceinline__ Column(const Walk& walk, int first_k) : k0(first_k) {
#pragma unroll
      for (int s = 0; s < Steps; ++s) for_exponents[s] = walk.position(k0 + walk.g_, walk.t_)[4 * s];
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        const int k = k0 + 2 * walk.t_ + c;
        features[c] = load_pack<4>(walk.in_.features + (walk.own_row_ + walk.in_.feature_offset(k)));
#pragma unroll
        for (int j = 0; j < kDimTiles; ++j) {
          for_gradients[j][c] = walk.position(k, walk.own_dimension())[8 * j];
        }
      }
    }
  };

  /// What a step reads from memory.
  struct Line {
    Pack<T, 4> features;
    Pack<T, 2> cotangents;
    T for_exponents[kHeld];

    __device__ __forceinline__ Line(const Walk& walk, int m, int k0)
        : features(load_pack<4>(walk.in_.features + (m * walk.in_.feature_stride + walk.own_row_))),
          cotangents(load_pack<2>(walk.plan_.cotangents +
                                  (m * walk.plan_.cotangent_stride + k0 + 2 * walk.t_))) {
#pragma unroll
      for (int s = 0; s < Steps; ++s) for_exponents[s] = walk.position(m, walk.t_)[4 * s];
    }
  };

  __device__ __forceinline__ void step(Line& line, int m, int next_m, Column& column) {
    T terms[2][4] = {};
    if constexpr (Steps == 0) {
      add_exponents_from_memory<2, 1>(in_, own_row_, m, column.k0, terms);
    } else {
      Factor<T> squares[1][Steps];
#pragma unroll
      for (int s = 0; s < Steps; ++s) {
        squares[0][s] = squared(line.for_exponents[s] - column.for_exponents[s]);
      }
      add_exponents(rates_, squares, terms);
    }
    storage_.exp2.apply(terms, in_.offset);

    T own_position[kDimTiles];
#pragma unroll
    for (int j = 0; j < kDimTiles; ++j) own_position[j] = position(m, own_dimension())[8 * j];
    T d_own[4] = {};
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      Pack<T, kChunk> chunks[4 / kChunk];
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        T& term = terms[r / 2][2 * (r % 2) + c];
        const T weight = line.cotangents[c] * line.features[r] * column.features[c][r];
        d_own[r] += weight * term;
        column.d_features[c][r] += weight * term;
        term = weight * (sizeof(T) == 8 ? term + in_.offset : term);
        chunks[r / kChunk].values[r % kChunk] = term;
      }
#pragma unroll
      for (int i = 0; i < 4 / kChunk; ++i) {
        storage_.terms[m & 1][i][storage_.slot(2 * t_ + c, g_)] = chunks[i];
      }
    }
#pragma unroll
    for (int r = 0; r < 4; ++r) storage_.d_own[m & 1][r][8 * t_ + g_] = d_own[r];
    line = Line(*this, next_m, column.k0);  // In flight during the products.
    sync_warp();

    T differences[kDimTiles][2];
#pragma unroll
    for (int i = 0; i < 2 * kDimTiles; ++i) {
      differences[i / 2][i % 2] = own_position[i / 2] - column.for_gradients[i / 2][i % 2];
    }
    add_inducing_gradient(m, differences, column);
    add_rate_gradient(terms, differences);
    const T* shares = storage_.d_own[m & 1][t_] + g_;
    add_to_feature(m, 0, (shares[0] + shares[8]) + (shares[16] + shares[24]));
  }

  /// A result fragment serves as an A fragment if its columns 2 t and 2 t + 1 stand for t and t + 4.
  __device__ __forceinline__ void add_rate_gradient(const T (&terms)[2][4],
                                                    const T (&differences)[kDimTiles][2]) {
    // Float tensor cores truncate their sums, which would build up over a long walk.
    constexpr bool kInPlace = sizeof(T) == 8;
    T fresh[2][kDimTiles][4] = {};
#pragma unroll
    for (int i = 0; i < Factor<T>::kPasses * 2 * kDimTiles; ++i) {
      const int tile = i % 2;
      const int j = i / 2 % kDimTiles;
      const auto term = [&](int e) { return Factor<T>::quickly_of(terms[tile][e]); };
      multiply_add(i / (2 * kDimTiles), (kInPlace ? d_rate_ : fresh)[tile][j], term(0), term(2),
                   term(1), term(3), squared(differences[j][0]), squared(differences[j][1]));
    }
    if constexpr (!kInPlace) {
#pragma unroll
      for (int i = 0; i < 8 * kDimTiles; ++i) {
        d_rate_[i / 4 % 2][i / 8][i % 4] += fresh[i / 4 % 2][i / 8][i % 4];
      }
    }
  }

  __device__ __forceinline__ void add_inducing_gradient(int m, const T (&differences)[kDimTiles][2],
                                                        Column& column) {
    T dots[Factor<T>::kPasses][4] = {};
#pragma unroll
    for (int r = 0; r < 8; r += 2) {
      const Pack<T, kChunk> chunk =
          storage_.terms[m & 1][r % 4 / kChunk][storage_.slot(g_, t_ + 4 * (r / 4))];
#pragma unroll
      for (int pass = 0; pass < Factor<T>::kPasses; ++pass) {
        multiply_add(pass, dots[pass], weighted_rates_[0][r], weighted_rates_[1][r],
                     weighted_rates_[0][r + 1], weighted_rates_[1][r + 1],
                     Factor<T>::quickly_of(chunk[r % kChunk]),
                     Factor<T>::quickly_of(chunk[r % kChunk + 1]));
      }
    }
    T d_own[2] = {};
#pragma unroll
    for (int e = 0; e < 2 * kDimTiles; ++e) {
#pragma unroll
      for (int pass = 1; pass < Factor<T>::kPasses; ++pass) dots[0][e] += dots[pass][e];
      column.d_inducing[e / 2][e % 2] += dots[0][e] * differences[e / 2][e % 2];
      d_own[e / 2] -= dots[0][e] * differences[e / 2][e % 2];
    }
    add_to_inducing(m, 0, sum_and_scatter<2>(d_own));
  }

  /// To row 4 g + t + shift.
  __device__ __forceinline__ void add_to_feature(int m, int shift, T value) const {
    const int stride = static_cast<int>(plan_.d_features.stride);
    if (first_dimension() == 0) add_without_waiting(d_features_ + (m * stride + shift), value);
  }
  /// To dimension g + 8 (t % 2 + shift), in the slice t / 2.
  __device__ __forceinline__ void add_to_inducing(int m, int shift, T value) const {
    add_without_waiting(d_inducing_ + (m * padded_dims() + 8 * shift), value);
  }
  __device__ __forceinline__ const T* position(int m, int q) const {
    return in_.inducing + (m * padded_dims() + q);
  }
  __device__ __forceinline__ int padded_dims() const {
    return Steps > 0 ? kDimBlock : in_.padded_dims;
  }
  __device__ __forceinline__ int first_dimension() const {
    return Steps > 0 ? 0 : static_cast<int>(blockIdx.y) * kDimBlock;
  }
  __device__ __forceinline__ int own_dimension() const { return first_dimension() + g_; }

  const int g_ = lane_index() / 4;
  const int t_ = lane_index() % 4;
  const PairTables<T>& in_;
  const WalkPlan<T>& plan_;
  WalkStorage<T>& storage_;
  int share_;
  int own_row_;
  T* d_features_;
  T* d_inducing_;
  Factor<T> rates_[2][kHeld][2];
  Factor<T> weighted_rates_[2][8];  // Dimensions g and g + 8 of the rows that this lane reads back.
  T d_rate_[2][kDimTiles][4] = {};
};

template <class T, int Steps>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<T>)
    pair_sums_vjp_kernel(const PairTables<T> in, const WalkPlan<T> plan) {
  warp_storage<WalkStorage<T>>().exp2.prepare();
  const int count = in.count;
  for (int item = warp_in_grid(); item < plan.row_tiles * plan.shares; item += warps_in_grid()) {
    const Index share = item / plan.row_tiles;
    int begin = static_cast<int>(plan.steps * share / plan.shares);
    int end = static_cast<int>(plan.steps * (share + 1) / plan.shares);
    Walk<T, Steps> walk(in, plan, item);
    for (int k0 = 0; end > 0; begin -= count - k0, end -= count - k0, k0 += kPairBlock) {
      if (begin < count - k0) {
        walk.walk_column(k0, k0 + at_least(begin, 0), at_most(k0 + end, count));
      }
    }
    walk.finish();
  }
}

}  // namespace

template <class T>
void run_kernel(const Queue& queue, const PairSumsVjp<T>& call) {
  constexpr Index kLeastSteps = 12;
  const Index count = call.in.inducing.rows;
  const Index dims = call.in.inducing.cols;
  const Index columns = divide_up(count, kPairBlock);
  const Index steps = columns * count - kPairBlock * columns * (columns - 1) / 2;
  const Index row_tiles = divide_up(call.in.rows, kRows);
  const Index warps = queue.multiprocessors * kResidentBlocks<T> * kWarpsPerBlock;
  const Index shares = std::max<Index>(1, std::min(warps / row_tiles, steps / kLeastSteps));
  const Index padded_dims = round_up(dims, kDimBlock);
  const Index blocks = resident_blocks(queue, kResidentBlocks<T>, row_tiles * shares,
                                       2 * count * padded_dims * Index{sizeof(T)});

  const PackedPairs<T> packed(queue, call.in);
  const Scratch<T> cotangents(queue.memory, count, columns * kPairBlock);
  run_formula(queue, count, cotangents.cols, PairCotangents<T>{call.cotangent, cotangents});
  const Scratch<T> d_inducing_slices(queue.memory, 2 * blocks * kWarpsPerBlock, count * padded_dims);
  const Index pitch = row_tiles * kRows;
  const Scratch<T> slices(queue.memory, shares > 1 ? shares : 0, (count + dims) * pitch);
  WalkPlan<T> plan{static_cast<int>(row_tiles), static_cast<int>(shares), static_cast<int>(steps),
                   static_cast<int>(cotangents.stride), cotangents.data, slices.stride, call.d_log_features, call.d_rate, d_inducing_slices};
  queue.zero(d_inducing_slices);
  if (shares > 1) {
    queue.zero(slices);
    plan.d_features = {slices.data, count, pitch};
    plan.d_rate = {plan.d_features.row(count), dims, pitch};
  } else {
    queue.zero(call.d_log_features);
  }
  with_steps(dims, [&](auto held) {
    launch(queue, pair_sums_vjp_kernel<T, held>, blocks, padded_dims / kDimBlock, kBlockThreads,
           packed.tables, plan);
  });
  add_slices(queue, d_inducing_slices, padded_dims, 1, call.d_inducing, 2);
  if (shares > 1) {
    add_slices(queue, slices, pitch, 1, call.d_log_features, 1, Part::all, Write::replace);
    add_slices(queue, MatrixView<T>(plan.d_rate.data, shares, dims * pitch, slices.stride), pitch,
               1, call.d_rate, 1, Part::all, Write::replace);
  }
}

template void run_kernel(const Queue&, const PairSumsVjp<float>&);
template void run_kernel(const Queue&, const PairSumsVjp<double>&);

}  // namespace gplvm::cuda
