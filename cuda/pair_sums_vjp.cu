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

constexpr int kResidentBlocks = 2;  // On an H100, more blocks with fewer registers were slower.
// Steps that share one float sum. Tensor cores truncate, which would build up over a whole walk.
constexpr int kBand = 64;

template <class T>
using Term = Factor<T, kLeading>;

/// The padding keeps both the writes and the transposed reads free of bank conflicts.
template <class T>
struct WalkStorage {
  static constexpr int kChunk = 16 / sizeof(T);
  Pack<T, kChunk> terms[4 / kChunk][88];
  T d_own[4][kWarpSize + 32 / sizeof(T)];  // Each lane's share, by row within its four.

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
    out(m, k) = k > m || m == in.rows ? T{0} : k == m ? in(m, k) / 2 : in(m, k);
  }
};

template <class T>
struct WalkPlan {
  int row_tiles;
  int shares;  // Of one walk.
  int band;    // Values of m that are finished before the next are begun.
  int cotangent_stride;
  const T* cotangents;
  int share_stride;
  int d_feature_stride;
  T* d_features;
  MatrixView<T> d_rate;
  T* d_inducing_slices;  // Two of M x padded Q per warp, halved.
};

template <class T, int Steps, bool MinusOne>
class Walk {
  static constexpr int kHeld = Steps > 0 ? Steps : 1;
  static constexpr int kDimTiles = Steps == 1 || Steps == 2 ? 1 : 2;  // Of eight dimensions.
  static constexpr int kChunk = WalkStorage<T>::kChunk;
  using RateSums = T[kDimTiles][2][4];

 public:
  __device__ __forceinline__ Walk(const PairTables<T>& in, const WalkPlan<T>& plan, int item)
      : in_(in),
        plan_(plan),
        storage_(warp_storage<WalkStorage<T>>()),
        share_(item / plan.row_tiles),
        own_row_(item % plan.row_tiles * kTileRows + 4 * g_) {
#pragma unroll
    for (int s = 0; s < Steps; ++s) load_rates(in_, s, own_row_, rates_[s]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = own_row_ + 4 * (t_ + 4 * (i / 2) - g_);
      const Pack<T, 4> weight = load_pack<4>(in_.weight + row);
      const Pack<T, 4> rate = in_.rates_of(own_dimension() + 8 * (i % 2), row);
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        weighted_rates_[i % 2][4 * (i / 2) + r] =
            Factor<T, kTrailing>::of(i % 2 < kDimTiles ? weight[r] * rate[r] : T{0});
      }
    }
  }

  /// The steps (m, k0 ..) for m in [m_begin, m_end).
  __device__ __forceinline__ void walk_column(int k0, int m_begin, int m_end) {
    Column column(*this, k0);
    Cursor cursor(*this, m_begin, k0);
    RateSums recent = {};
    while (cursor.m < m_end) step(cursor, column, sizeof(T) == 8 ? d_rate_ : recent);
#pragma unroll
    for (int i = 0; i < (sizeof(T) == 8 ? 0 : 8 * kDimTiles); ++i) {
      d_rate_[i / 8][i / 4 % 2][i % 4] += recent[i / 8][i / 4 % 2][i % 4];
    }
    sync_warp();
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      const int k = k0 + 2 * t_ + c;
      if (k >= in_.count) continue;
#pragma unroll
      for (int r = 0; r < 4; ++r) add_to_feature(d_features(k) + r, column.d_features[c][r]);
#pragma unroll
      for (int j = 0; j < kDimTiles; ++j) {
        add_without_waiting(d_inducing(k) + 8 * j, column.d_inducing[j][c]);
      }
    }
  }

  __device__ __forceinline__ void finish() {
    T* out = plan_.d_rate.data + share_ * plan_.share_stride + own_row_;
#pragma unroll
    for (int i = 0; i < 8 * kDimTiles; ++i) {
      const int r = i % 4;
      const int c = i / 4 % 2;
      const int q = first_dimension() + 8 * (i / 8) + 2 * t_ + c;
      if (q < in_.dims) out[q * plan_.d_rate.stride + r] = -at(d_rate_[i / 8], r, c);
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
      for (int s = 0; s < Steps; ++s)
        for_exponents[s] = walk.position(k0 + walk.g_, walk.t_)[4 * s];
#pragma unroll
      for (int c = 0; c < 2; ++c) {
        const int k = k0 + 2 * walk.t_ + c;
        features[c] = walk.in_.features_of(k, walk.own_row_);
#pragma unroll
        for (int j = 0; j < kDimTiles; ++j) {
          for_gradients[j][c] = walk.position(k, walk.own_dimension())[8 * j];
        }
      }
    }
  };

  /// What the coming step needs of its m. It is read a step early, to hide the wait.
  struct Cursor {
    int m;
    Pack<T, 4> features;
    Pack<T, 2> cotangents;
    T for_exponents[kHeld];

    __device__ __forceinline__ Cursor(const Walk& walk, int at_m, int k0)
        : m(at_m),
          features(walk.in_.features_of(m, walk.own_row_)),
          cotangents(load_pack<2>(walk.plan_.cotangents +
                                  unsigned(m * walk.plan_.cotangent_stride + k0 + 2 * walk.t_))) {
#pragma unroll
      for (int s = 0; s < Steps; ++s) for_exponents[s] = walk.position(m, walk.t_)[4 * s];
    }
  };

  __device__ __forceinline__ void step(Cursor& cursor, Column& column, RateSums& d_rate) {
    const int m = cursor.m;
    T decay[1][2][4] = {};
    if constexpr (Steps == 0) {
      add_exponents_from_memory(in_, own_row_, m, column.k0, decay);
    } else {
      Square<T> squares[Steps];
#pragma unroll
      for (int s = 0; s < Steps; ++s) {
        squares[s] = squared(cursor.for_exponents[s] - column.for_exponents[s]);
      }
      add_exponents(rates_, squares, decay[0]);
    }
    exp2_.template apply<MinusOne>(decay[0]);

    T differences[kDimTiles][2];
#pragma unroll
    for (int i = 0; i < 2 * kDimTiles; ++i) {
      differences[i / 2][i % 2] =
          position(m, own_dimension())[8 * (i / 2)] - column.for_gradients[i / 2][i % 2];
    }
    Term<T> terms[2][4];
    share_terms(decay[0], cursor, column, terms);
    cursor = Cursor(*this, m + 1, column.k0);
    sync_warp();
    Pack<T, kChunk> transposed[8 / kChunk];
#pragma unroll
    for (int r = 0; r < 8; r += kChunk) {
      transposed[r / kChunk] = storage_.terms[r % 4 / kChunk][storage_.slot(g_, t_ + 4 * (r / 4))];
    }
    const T* shares = storage_.d_own[t_] + g_;
    const T own_shares[4] = {shares[0], shares[8], shares[16], shares[24]};
    sync_warp();
    add_rate_gradient(terms, differences, d_rate);
    add_to_feature(d_features(m) + t_,
                   (own_shares[0] + own_shares[1]) + (own_shares[2] + own_shares[3]));
    add_inducing_gradient(m, transposed, differences, column);
  }

  /// Turns the decays into terms, and leaves them and the feature m's gradient in shared memory.
  __device__ __forceinline__ void share_terms(T (&decay)[2][4], const Cursor& cursor,
                                              Column& column, Term<T> (&terms)[2][4]) const {
    T d_own[4];
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      Pack<T, kChunk> chunks[4 / kChunk];
#pragma unroll
      for (int r = 0; r < 4; ++r) {
        const T weight = cursor.cotangents[c] * cursor.features[r] * column.features[c][r];
        const T share = weight * at(decay, r, c);
        d_own[r] = c == 0 ? share : d_own[r] + share;
        column.d_features[c][r] += share;
        const T term = MinusOne ? fma(weight, at(decay, r, c), weight) : share;
        chunks[r / kChunk].values[r % kChunk] = term;
        at(terms, r, c) = Term<T>::quickly_of(term);
      }
#pragma unroll
      for (int i = 0; i < 4 / kChunk; ++i)
        storage_.terms[i][storage_.slot(2 * t_ + c, g_)] = chunks[i];
    }
#pragma unroll
    for (int r = 0; r < 4; ++r) storage_.d_own[r][8 * t_ + g_] = d_own[r];
  }

  /// A result fragment serves as an A fragment if its columns 2 t and 2 t + 1 stand for t and t
  /// + 4.
  static __device__ __forceinline__ void add_rate_gradient(const Term<T> (&terms)[2][4],
                                                           const T (&differences)[kDimTiles][2],
                                                           RateSums& sums) {
#pragma unroll
    for (int i = 0; i < kPasses<T> * 2 * kDimTiles; ++i) {
      const auto& tile = terms[i % 2];
      const int j = i / 2 % kDimTiles;
      multiply_add(i / (2 * kDimTiles), sums[j][i % 2], tile[0], tile[2], tile[1], tile[3],
                   squared(differences[j][0]), squared(differences[j][1]));
    }
  }

  __device__ __forceinline__ void add_inducing_gradient(int m,
                                                        const Pack<T, kChunk> (&terms)[8 / kChunk],
                                                        const T (&differences)[kDimTiles][2],
                                                        Column& column) const {
    const auto term = [&](int r) { return Term<T>::quickly_of(terms[r / kChunk][r % kChunk]); };
    T dots[kPasses<T>][4] = {};
#pragma unroll
    for (int i = 0; i < 4 * kPasses<T>; ++i) {
      const int pass = i % kPasses<T>;
      const int r = i / kPasses<T> * 2;
      multiply_add(pass, dots[pass], weighted_rates_[0][r], weighted_rates_[1][r],
                   weighted_rates_[0][r + 1], weighted_rates_[1][r + 1], term(r), term(r + 1));
    }
    T d_own[2] = {};
#pragma unroll
    for (int e = 0; e < 2 * kDimTiles; ++e) {
      const T dot = kPasses<T> == 1 ? dots[0][e] : dots[0][e] + dots[kPasses<T> - 1][e];
      column.d_inducing[e / 2][e % 2] += dot * differences[e / 2][e % 2];
      d_own[e / 2] =
          e % 2 == 0 ? -dot * differences[e / 2][0] : d_own[e / 2] - dot * differences[e / 2][1];
    }
    add_without_waiting(d_inducing(m) + 8 * (t_ % 2), sum_and_scatter<2>(d_own));
  }

  __device__ __forceinline__ void add_to_feature(T* address, T value) const {
    if (first_dimension() == 0) add_without_waiting(address, value);
  }
  /// At row 4 g.
  __device__ __forceinline__ T* d_features(int m) const {
    return plan_.d_features +
           unsigned(share_ * plan_.share_stride + own_row_ + m * plan_.d_feature_stride);
  }
  /// At dimension g. A warp has two slices, which saves each step a round of shuffles.
  __device__ __forceinline__ T* d_inducing(int m) const {
    const int slice = 2 * warp_in_grid() + t_ / 2;
    return plan_.d_inducing_slices +
           unsigned((slice * in_.count + m) * padded_dims() + own_dimension());
  }
  __device__ __forceinline__ const T* position(int m, int q) const {
    return in_.inducing + unsigned(m * padded_dims() + q);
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
  Exp2<T> exp2_;
  Rate<T> rates_[kHeld][4];
  Factor<T, kTrailing> weighted_rates_[2][8];  // Dimensions g and g + 8 of the rows read back.
  RateSums d_rate_ = {};
};

template <class T, int Steps, bool MinusOne>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    pair_sums_vjp_kernel(const PairTables<T> in, const WalkPlan<T> plan) {
  for (int item = warp_in_grid(); item < plan.row_tiles * plan.shares; item += warps_in_grid()) {
    Walk<T, Steps, MinusOne> walk(in, plan, item);
    int turn = item / plan.row_tiles;
    for (int m0 = 0; m0 < in.count; m0 += plan.band) {
      const int end = at_most(m0 + plan.band, in.count);
      for (int k0 = 0; k0 < end; k0 += kPairBlock, turn = (turn == 0 ? plan.shares : turn) - 1) {
        if (turn == 0) walk.walk_column(k0, at_least(m0, k0), end);
      }
    }
    walk.finish();
  }
}

}  // namespace

template <class T>
void run_kernel(const Queue& queue, const PairSumsVjp<T>& call) {
  // Summing over rows as well would cost this kernel more shuffles than the other takes in all.
  if (call.sums.given()) run_kernel(queue, PairSums<T>{call.in, call.sums});

  const Index count = call.in.inducing.rows;
  const Index dims = call.in.inducing.cols;
  const Index columns = divide_up(count, kPairBlock);
  const Index row_tiles = divide_up(call.in.rows, kTileRows);
  const Index warps = queue.multiprocessors * kResidentBlocks * kWarpsPerBlock;
  const Index shares = std::max<Index>(1, std::min(warps / row_tiles, columns * (columns + 1) / 2));
  const int band = shares > 1 ? kPairBlock : kBand;  // Shared walks need finer pieces.
  const Index padded_dims = round_up(dims, kDimBlock);
  const Index blocks = resident_blocks(queue, kResidentBlocks, row_tiles * shares,
                                       2 * count * padded_dims * Index{sizeof(T)});

  const PackedPairs<T> packed(queue, call.in);
  const Scratch<T> cotangents(queue.memory, count + 1, columns * kPairBlock);
  run_formula(queue, cotangents.rows, cotangents.cols,
              PairCotangents<T>{call.cotangent, cotangents});
  const Scratch<T> d_inducing_slices(queue.memory, 2 * blocks * kWarpsPerBlock,
                                     count * padded_dims);
  const Index pitch = row_tiles * kTileRows;
  const Scratch<T> slices(queue.memory, shares > 1 ? shares : 0, (count + dims) * pitch);
  WalkPlan<T> plan{static_cast<int>(row_tiles),
                   static_cast<int>(shares),
                   band,
                   static_cast<int>(cotangents.stride),
                   cotangents.data,
                   static_cast<int>(slices.stride),
                   static_cast<int>(call.d_log_features.stride),
                   call.d_log_features.data,
                   call.d_rate,
                   d_inducing_slices.data};
  queue.zero(d_inducing_slices);
  if (shares > 1) {
    queue.zero(slices);
    plan.d_features = slices.data;
    plan.d_feature_stride = static_cast<int>(pitch);
    plan.d_rate = {slices.data + count * pitch, dims, pitch};
  } else {
    queue.zero(call.d_log_features);
  }
  with_variant(call.in, [&](auto steps, auto minus_one) {
    launch(queue, pair_sums_vjp_kernel<T, steps, minus_one>, blocks, padded_dims / kDimBlock,
           kBlockThreads, packed.tables, plan);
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
