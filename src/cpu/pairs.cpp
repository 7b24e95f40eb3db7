// Pair sums and their gradient. Rows sit in the vector lanes, so the triangle of pairs wastes none.
// A thread takes one tile of rows through all pairs, in runs (m, k0 .. k0 + 15). Only the current
// run's terms are ever stored, and the backward pass recomputes them.
#include <numbers>
#include <utility>

#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pairs.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kRun = 16;

/// Hands out consecutive pieces of a part's workspace.
template <class T>
T* take(T*& cursor, Index count) {
  return std::exchange(cursor, cursor + count);
}

/// What both passes need of one tile of rows, packed so that it stays in the nearest caches.
template <class T>
class PairTile {
 public:
  static constexpr Index kRows = kTileRows<T>;

  static Index size(const PairInputs<T>& in) {
    const Index dims = in.inducing.cols;
    return (in.inducing.rows + dims) * kRows + dims * (round_up(in.inducing.rows, kRun) + 2 * kRun);
  }

  PairTile(const PairInputs<T>& inputs, T*& cursor)
      : in(inputs),
        count(in.inducing.rows),
        dims(in.inducing.cols),
        features(take(cursor, count * kRows)),
        rate(take(cursor, dims * kRows)),
        differences(take(cursor, dims * kRun)),
        squares(take(cursor, dims * kRun)),
        inducing_(take(cursor, dims * round_up(count, kRun)), dims, round_up(count, kRun)) {
    std::fill_n(inducing_.data, inducing_.size(), T{0});
    transpose(in.inducing, inducing_.data, inducing_.stride);
  }

  void load_rows(Index first) {
    copy_tile(in.features.data + first, in.features.stride, features, kRows, count);
    for (Index q = 0; q < dims; ++q) {
      for (int v = 0; v < kTileVectors; ++v) {
        store(hn::Mul(load(&in.rate(q, first), v), splat(-std::numbers::log2e_v<T>)),
              rate + q * kRows, v);
      }
    }
  }

  /// Calls visit(m, k0, length) for runs that cover k <= m, with their differences in place.
  template <class Visit>
  HWY_INLINE void for_each_run(const Visit& visit) {
    for (Index k0 = 0; k0 < count; k0 += kRun) {
      for (Index m = k0; m < count; ++m) {
        for (Index q = 0; q < dims; ++q) {
          const Vec<T> own = splat(inducing_(q, m));
          GPLVM_UNROLL
          for (int v = 0; v < kRun / kLanes<T>; ++v) {
            const Vec<T> difference = hn::Sub(own, load(&inducing_(q, k0), v));
            store(difference, differences + q * kRun, v);
            store(hn::Mul(difference, difference), squares + q * kRun, v);
          }
        }
        visit(m, k0, std::min(kRun, m - k0 + 1));
      }
    }
  }

  /// exp(-t) - offset for one pair of the run.
  HWY_INLINE void decay(Index k, Vec<T> (&out)[1][kTileVectors]) const {
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) out[0][v] = splat<T>(0);
    multiply_block<T>(dims, squares + k, 0, kRun, rate, kRows, out);
    exp2_tile<T>(out[0], in.offset);
  }

  const PairInputs<T> in;
  const Index count;
  const Index dims;
  T* const features;     // M x rows
  T* const rate;         // Q x rows, as exponents of two
  T* const differences;  // Q x run
  T* const squares;      // Q x run

 private:
  MatrixView<T> inducing_;  // Q x M
};

template <class T>
Index parts_for(const Team& team, const PairInputs<T>& in) {
  const Index tiles = divide_up(in.rows, kTileRows<T>);
  return team.parts_for(tiles, tiles * in.inducing.rows * in.inducing.rows * 40);
}

template <class T>
void add_tile_sums(PairTile<T>& tile, const T* weight, View sums) {
  constexpr Index kRows = kTileRows<T>;
  tile.for_each_run([&](Index m, Index k0, Index length) HWY_ATTR {
    HWY_ALIGN T weighted[kRows];
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      store(hn::Mul(load(tile.features + m * kRows, v), load(weight, v)), weighted, v);
    }
    for (Index k = 0; k < length; ++k) {
      Vec<T> decay[1][kTileVectors];
      tile.decay(k, decay);
      const T* other = tile.features + (k0 + k) * kRows;
      Vec<T> halves[2] = {splat<T>(0), splat<T>(0)};
      GPLVM_UNROLL
      for (int v = 0; v < kTileVectors; ++v) {
        halves[v % 2] =
            hn::MulAdd(hn::Mul(load(weighted, v), load(other, v)), decay[0][v], halves[v % 2]);
      }
      sums(m, k0 + k) += sum_lanes<T>(hn::Add(halves[0], halves[1]));
    }
  });
}

template <class T>
void run(const Team& team, const PairSums<T>& call) {
  const Index count = call.in.inducing.rows;
  const Index parts = parts_for(team, call.in);
  const Scratch<T> storage(team.memory, parts, PairTile<T>::size(call.in));
  const Scratch partial_sums(team.memory, parts - 1, count * count);
  team.run(parts, [&](Index part) HWY_ATTR {
    const View sums = part == 0 ? call.sums : View(partial_sums.row(part - 1), count, count);
    if (part > 0) std::fill_n(sums.data, sums.size(), 0.0);
    T* cursor = storage.row(part);
    PairTile<T> tile(call.in, cursor);
    const Span rows = share(call.in.rows, part, parts, kTileRows<T>);
    for (Index first = rows.begin; first < rows.end; first += kTileRows<T>) {
      tile.load_rows(first);
      add_tile_sums(tile, call.in.weight + first, sums);
    }
  });
  const Index adders = team.parts_for(count, partial_sums.size() / 4);
  team.run(adders, [&](Index adder) HWY_ATTR {
    for (Index m = adder; m < count; m += adders) {
      for (Index part = 0; part < partial_sums.rows; ++part) {
        for (Index k = 0; k <= m; ++k) call.sums(m, k) += partial_sums(part, m * count + k);
      }
    }
  });
}

template <class T>
class PairGradients {
  static constexpr Index kRows = kTileRows<T>;

 public:
  static Index size(const PairInputs<T>& in) {
    return PairTile<T>::size(in) + (in.inducing.rows + 2 * in.inducing.cols + kRun) * kRows;
  }

  PairGradients(const PairSumsVjp<T>& call, T* cursor, T* d_inducing)
      : call_(call),
        tile_(call.in, cursor),
        d_features_(take(cursor, tile_.count * kRows)),
        d_rate_(take(cursor, tile_.dims * kRows)),
        weighted_rate_(take(cursor, tile_.dims * kRows)),
        terms_(take(cursor, kRun * kRows)),
        d_inducing_(d_inducing) {}

  void add_tile(Index first) {
    tile_.load_rows(first);
    copy_tile(call_.d_features.data + first, call_.d_features.stride, d_features_, kRows,
              tile_.count);
    for (Index q = 0; q < tile_.dims; ++q) {
      for (Index n = 0; n < kRows; ++n) {
        weighted_rate_[q * kRows + n] = call_.in.rate(q, first + n) * call_.in.weight[first + n];
        d_rate_[q * kRows + n] = 0;
      }
    }
    tile_.for_each_run([&](Index m, Index k0, Index length) HWY_ATTR {
      find_terms(m, k0, length);
      add_rate_gradient(length);
      add_inducing_gradient(m, k0, length);
    });
    copy_tile(d_features_, kRows, call_.d_features.data + first, call_.d_features.stride,
              tile_.count);
    for (Index q = 0; q < tile_.dims; ++q) {
      for (Index n = 0; n < kRows; ++n) call_.d_rate(q, first + n) = -d_rate_[q * kRows + n];
    }
  }

 private:
  /// terms = cotangent h_m h_k exp(-t), which is minus the gradient of t; and the features' share.
  HWY_INLINE void find_terms(Index m, Index k0, Index length) {
    const T* own = tile_.features + m * kRows;
    T* d_own = d_features_ + m * kRows;
    const T* cotangents = &call_.cotangent(m, k0);
    const T* other = tile_.features + k0 * kRows;
    T* d_other = d_features_ + k0 * kRows;
    T* terms = terms_;
    const T offset = tile_.in.offset;
    for (Index k = 0; k < length; ++k, other += kRows, d_other += kRows, terms += kRows) {
      Vec<T> decay[1][kTileVectors];
      tile_.decay(k, decay);
      const Vec<T> cotangent = splat<T>(k0 + k == m ? cotangents[k] / 2 : cotangents[k]);
      GPLVM_UNROLL
      for (int v = 0; v < kTileVectors; ++v) {
        const Vec<T> own_feature = load(own, v);
        const Vec<T> other_feature = load(other, v);
        const Vec<T> scaled = hn::Mul(cotangent, decay[0][v]);
        const Vec<T> whole =
            std::is_same_v<T, float> ? scaled : hn::Add(scaled, hn::Mul(cotangent, splat(offset)));
        store(hn::MulAdd(scaled, other_feature, load(d_own, v)), d_own, v);
        store(hn::MulAdd(scaled, own_feature, load(d_other, v)), d_other, v);
        store(hn::Mul(whole, hn::Mul(own_feature, other_feature)), terms, v);
      }
    }
  }

  template <int Height>
  HWY_INLINE void add_rate_block(Index q, Index length) {
    for (int v0 = 0; v0 < kTileVectors; v0 += kBlockWidth) {
      T* out = d_rate_ + q * kRows + v0 * kLanes<T>;
      Vec<T> sums[Height][kBlockWidth];
      GPLVM_UNROLL
      for (int i = 0; i < Height * kBlockWidth; ++i) {
        sums[i / kBlockWidth][i % kBlockWidth] = load(out + i / kBlockWidth * kRows, i % kBlockWidth);
      }
      multiply_block<T>(length, tile_.squares + q * kRun, kRun, 1, terms_ + v0 * kLanes<T>, kRows,
                        sums);
      GPLVM_UNROLL
      for (int i = 0; i < Height * kBlockWidth; ++i) {
        store(sums[i / kBlockWidth][i % kBlockWidth], out + i / kBlockWidth * kRows, i % kBlockWidth);
      }
    }
  }

  HWY_NOINLINE void add_rate_gradient(Index length) {
    constexpr int kHeight = 5;
    for (Index q = 0; q < tile_.dims; q += kHeight) {
      with_constant<kHeight>(tile_.dims - q,
                             [&](auto height) HWY_ATTR { add_rate_block<height>(q, length); });
    }
  }

  /// Holds `Height` dimensions of the rates in registers and streams the terms past them.
  template <int Height>
  HWY_INLINE void add_inducing_block(Index q, Index m, Index k0, Index length) {
    Vec<T> rates[Height][kTileVectors];
    Vec<T> own[Height];
    GPLVM_UNROLL
    for (int i = 0; i < Height; ++i) {
      own[i] = splat<T>(0);
      GPLVM_UNROLL
      for (int v = 0; v < kTileVectors; ++v) rates[i][v] = load(weighted_rate_ + (q + i) * kRows, v);
    }
    const Index step = tile_.dims * kLanes<T>;
    const T* terms = terms_;
    const T* differences = tile_.differences + q * kRun;
    T* other = d_inducing_ + k0 * step + q * kLanes<T>;
    for (Index k = 0; k < length; ++k, terms += kRows, other += step) {
      Vec<T> dots[Height];
      GPLVM_UNROLL
      for (int v = 0; v < kTileVectors; ++v) {
        const Vec<T> term = load(terms, v);
        GPLVM_UNROLL
        for (int i = 0; i < Height; ++i) {
          dots[i] = v == 0 ? hn::Mul(term, rates[i][v]) : hn::MulAdd(term, rates[i][v], dots[i]);
        }
      }
      GPLVM_UNROLL
      for (int i = 0; i < Height; ++i) {
        const Vec<T> difference = splat(differences[i * kRun + k]);
        own[i] = hn::MulAdd(dots[i], difference, own[i]);
        store(hn::MulAdd(dots[i], difference, load(other, i)), other, i);
      }
    }
    T* d_own = d_inducing_ + m * step + q * kLanes<T>;
    GPLVM_UNROLL
    for (int i = 0; i < Height; ++i) store(hn::Sub(load(d_own, i), own[i]), d_own, i);
  }

  HWY_NOINLINE void add_inducing_gradient(Index m, Index k0, Index length) {
    constexpr int kHeight = kHas32Registers ? 3 : 1;
    for (Index q = 0; q < tile_.dims; q += kHeight) {
      with_constant<kHeight>(tile_.dims - q, [&](auto height) HWY_ATTR {
        add_inducing_block<height>(q, m, k0, length);
      });
    }
  }

  const PairSumsVjp<T>& call_;
  PairTile<T> tile_;
  T* const d_features_;     // M x rows
  T* const d_rate_;         // Q x rows, negated
  T* const weighted_rate_;  // Q x rows
  T* const terms_;          // run x rows
  T* const d_inducing_;     // M x Q vectors, halved
};

template <class T>
void run(const Team& team, const PairSumsVjp<T>& call) {
  const Index parts = parts_for(team, call.in);
  const Scratch<T> storage(team.memory, parts, PairGradients<T>::size(call.in));
  const InducingPartials<T> partials(team.memory, parts, call.d_inducing);
  team.run(parts, [&](Index part) HWY_ATTR {
    PairGradients<T> gradients(call, storage.row(part), partials.start(part));
    const Span rows = share(call.in.rows, part, parts, kTileRows<T>);
    for (Index first = rows.begin; first < rows.end; first += kTileRows<T>) {
      gradients.add_tile(first);
    }
    partials.finish(part);
  });
  partials.add_to_total(2);
}

}  // namespace

void run_pair_kernel(const Team& team, const PairKernel& kernel) {
  std::visit([&](const auto& call) HWY_ATTR { run(team, call); }, kernel);
}

}  // namespace gplvm::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gplvm::cpu {

HWY_EXPORT(run_pair_kernel);

void run_pair_kernel(const Team& team, const PairKernel& kernel) {
  HWY_DYNAMIC_DISPATCH(run_pair_kernel)(team, kernel);
}

}  // namespace gplvm::cpu
#endif
