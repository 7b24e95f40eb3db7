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
constexpr int kPairsAtOnce = 4;  // Runs are padded to a multiple of this.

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
    return (in.inducing.rows + dims + kRun) * kRows +
           dims * (round_up(in.inducing.rows, kRun) + 2 * kRun);
  }

  PairTile(const PairInputs<T>& inputs, T*& cursor)
      : in(inputs),
        count(in.inducing.rows),
        dims(in.inducing.cols),
        features(take(cursor, count * kRows)),
        rate(take(cursor, dims * kRows)),
        terms(take(cursor, kRun * kRows)),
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

  /// Calls visit(m, k0, length) for runs that cover k <= m, with their exponents in `terms`.
  template <class Visit>
  HWY_INLINE void for_each_run(const Visit& visit) {
    for (Index k0 = 0; k0 < count; k0 += kRun) {
      for (Index m = k0; m < count; ++m) {
        const Index length = std::min(kRun, m - k0 + 1);
        find_exponents(m, k0, length);
        visit(m, k0, length);
      }
    }
  }

  const PairInputs<T> in;
  const Index count;
  const Index dims;
  T* const features;     // M x rows
  T* const rate;         // Q x rows, as exponents of two
  T* const terms;        // run x rows
  T* const differences;  // Q x run
  T* const squares;      // Q x run

 private:
  HWY_NOINLINE void find_exponents(Index m, Index k0, Index length) const {
    const PairTile tile = *this;  // A local copy cannot alias what is stored.
    for (Index q = 0; q < tile.dims; ++q) {
      const Vec<T> own = splat(tile.inducing_(q, m));
      GPLVM_UNROLL
      for (int v = 0; v < kRun / kLanes<T>; ++v) {
        const Vec<T> difference = hn::Sub(own, load(&tile.inducing_(q, k0), v));
        store(difference, tile.differences + q * kRun, v);
        store(hn::Mul(difference, difference), tile.squares + q * kRun, v);
      }
    }
    constexpr int kHeight = kPairsAtOnce;
    constexpr int kWidth = kBlockWidth;
    for (Index k = 0; k < length; k += kHeight) {
      for (Index n = 0; n < kRows; n += kWidth * kLanes<T>) {
        Vec<T> sums[kHeight][kWidth];
        clear_block<T>(sums);
        multiply_block<T>(tile.dims, tile.squares + k, 1, kRun, tile.rate + n, kRows, sums);
        store_block<T>(sums, tile.terms + k * kRows + n, kRows);
      }
    }
  }

  MatrixView<T> inducing_;  // Q x M
};

template <class T>
Index parts_for(const Team& team, const PairInputs<T>& in) {
  const Index tiles = divide_up(in.rows, kTileRows<T>);
  return team.parts_for(tiles, tiles * in.inducing.rows * in.inducing.rows * 40);
}

/// Each part's running pair sums, in rows of whole runs.
template <class T>
class PartialSums {
 public:
  PartialSums(Memory& memory, Index parts, View total)
      : total_(total), sums_(memory, parts * total.rows, round_up(total.rows, kRun)) {}

  MatrixView<T> start(Index part) const {
    const MatrixView<T> sums = sums_.row_range(part * total_.rows, total_.rows);
    std::fill_n(sums.data, sums.size(), T{0});
    return sums;
  }

  /// Adds the lanes of each pair's vector to sums[0 .. kRun).
  static HWY_INLINE void add_run(Vec<T> (&totals)[kRun], Index length, T* sums) {
    for (Index k = length; k < kRun; ++k) totals[k] = splat<T>(0);
    GPLVM_UNROLL
    for (int v = 0; v < kRun / kLanes<T>; ++v) {
      store(hn::Add(load(sums, v), sum_each<T, kLanes<T>>(totals + v * kLanes<T>)), sums, v);
    }
  }

  void add_to_total(const Team& team) const {
    const Index adders = team.parts_for(total_.rows, sums_.size() / 4);
    team.run(adders, [&](Index adder) HWY_ATTR {
      for (Index m = adder; m < total_.rows; m += adders) {
        for (Index row = m; row < sums_.rows; row += total_.rows) {
          for (Index k = 0; k <= m; ++k) total_(m, k) += sums_(row, k);
        }
      }
    });
  }

 private:
  View total_;
  Scratch<T> sums_;
};

/// Adds a run's sums over one tile of rows to sums[0 .. kRun).
template <class T>
HWY_NOINLINE void add_run_sums(const T* exponents, const T* own, const T* others, const T* weight,
                               T offset, Index length, T* sums) {
  constexpr Index kRows = kTileRows<T>;
  Vec<T> weighted[kTileVectors];
  GPLVM_UNROLL
  for (int v = 0; v < kTileVectors; ++v) weighted[v] = hn::Mul(load(own, v), load(weight, v));
  Vec<T> totals[kRun];
  for (Index k = 0; k < length; ++k, exponents += kRows, others += kRows) {
    Vec<T> decay[kTileVectors];
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) decay[v] = load(exponents, v);
    exp2_tile<T>(decay, offset);
    Vec<T> halves[2] = {splat<T>(0), splat<T>(0)};
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      halves[v % 2] = hn::MulAdd(hn::Mul(weighted[v], load(others, v)), decay[v], halves[v % 2]);
    }
    totals[k] = hn::Add(halves[0], halves[1]);
  }
  PartialSums<T>::add_run(totals, length, sums);
}

template <class T>
void run(const Team& team, const PairSums<T>& call) {
  constexpr Index kRows = kTileRows<T>;
  const Index parts = parts_for(team, call.in);
  const Scratch<T> storage(team.memory, parts, PairTile<T>::size(call.in));
  const PartialSums<T> partials(team.memory, parts, call.sums);
  team.run(parts, [&](Index part) HWY_ATTR {
    const MatrixView<T> sums = partials.start(part);
    T* cursor = storage.row(part);
    PairTile<T> tile(call.in, cursor);
    const Span rows = share(call.in.rows, part, parts, kRows);
    for (Index first = rows.begin; first < rows.end; first += kRows) {
      tile.load_rows(first);
      tile.for_each_run([&](Index m, Index k0, Index length) HWY_ATTR {
        add_run_sums(tile.terms, tile.features + m * kRows, tile.features + k0 * kRows,
                     call.in.weight + first, call.in.offset, length, &sums(m, k0));
      });
    }
  });
  partials.add_to_total(team);
}

template <class T>
class PairGradients {
  static constexpr Index kRows = kTileRows<T>;

 public:
  static Index size(const PairInputs<T>& in) {
    return PairTile<T>::size(in) + (in.inducing.rows + 2 * in.inducing.cols) * kRows;
  }

  PairGradients(const PairSumsVjp<T>& call, T* cursor, T* d_inducing, MatrixView<T> sums)
      : call_(call),
        tile_(call.in, cursor),
        d_features_(take(cursor, tile_.count * kRows)),
        d_rate_(take(cursor, tile_.dims * kRows)),
        weighted_rate_(take(cursor, tile_.dims * kRows)),
        d_inducing_(d_inducing),
        sums_(sums) {}

  void add_tile(Index first) {
    tile_.load_rows(first);
    std::fill_n(d_features_, tile_.count * kRows, T{0});
    for (Index q = 0; q < tile_.dims; ++q) {
      for (Index n = 0; n < kRows; ++n) {
        weighted_rate_[q * kRows + n] = call_.in.rate(q, first + n) * call_.in.weight[first + n];
        d_rate_[q * kRows + n] = 0;
      }
    }
    tile_.for_each_run([&](Index m, Index k0, Index length) HWY_ATTR {
      if (sums_.rows > 0) {
        find_terms<true>(first, m, k0, length);
      } else {
        find_terms<false>(first, m, k0, length);
      }
      add_rate_gradient(length);
      add_inducing_gradient(m, k0, length);
    });
    copy_tile(d_features_, kRows, call_.d_log_features.data + first, call_.d_log_features.stride,
              tile_.count);
    for (Index q = 0; q < tile_.dims; ++q) {
      for (Index n = 0; n < kRows; ++n) call_.d_rate(q, first + n) = -d_rate_[q * kRows + n];
    }
  }

 private:
  /// terms = cotangent h_m h_k exp(-t), which is minus the gradient of t; and the features' share.
  template <bool WithSums>
  HWY_NOINLINE void find_terms(Index first, Index m, Index k0, Index length) {
    constexpr int kWidth = 4;
    const T* cotangents = &call_.cotangent(m, k0);
    const T offset = tile_.in.offset;
    Vec<T> totals[kRun];
    for (Index n = 0; n < kRows; n += kWidth * kLanes<T>) {
      const T* own = tile_.features + m * kRows + n;
      const T* other = tile_.features + k0 * kRows + n;
      T* d_other = d_features_ + k0 * kRows + n;
      T* terms = tile_.terms + n;
      const T* weight = tile_.in.weight + first + n;
      Vec<T> d_own[kWidth];
      GPLVM_UNROLL
      for (int v = 0; v < kWidth; ++v) d_own[v] = splat<T>(0);
      for (Index k = 0; k < length; ++k, other += kRows, d_other += kRows, terms += kRows) {
        Vec<T> decay[kWidth];
        GPLVM_UNROLL
        for (int v = 0; v < kWidth; ++v) decay[v] = load(terms, v);
        Exp2<T>::template apply<kWidth>(decay, offset);
        const Vec<T> cotangent = splat<T>(k0 + k == m ? cotangents[k] / 2 : cotangents[k]);
        Vec<T> total = WithSums && n > 0 ? totals[k] : splat<T>(0);
        GPLVM_UNROLL
        for (int v = 0; v < kWidth; ++v) {
          const Vec<T> both = hn::Mul(load(other, v), load(own, v));
          const Vec<T> scaled = hn::Mul(both, cotangent);
          const Vec<T> term = unfused(hn::Mul(scaled, decay[v]));
          if (WithSums) total = hn::MulAdd(hn::Mul(both, load(weight, v)), decay[v], total);
          d_own[v] = hn::Add(d_own[v], term);
          store(hn::Add(load(d_other, v), term), d_other, v);
          store(std::is_same_v<T, float> ? term : hn::MulAdd(scaled, splat(offset), term), terms,
                v);
        }
        if (WithSums) totals[k] = total;
      }
      T* out = d_features_ + m * kRows + n;
      GPLVM_UNROLL
      for (int v = 0; v < kWidth; ++v) store(hn::Add(load(out, v), d_own[v]), out, v);
    }
    if (WithSums) PartialSums<T>::add_run(totals, length, &sums_(m, k0));
    std::fill(tile_.terms + length * kRows, tile_.terms + round_up(length, kPairsAtOnce) * kRows,
              T{0});
  }

  template <int Height>
  HWY_INLINE void add_rate_block(Index q, Index length) {
    for (Index n = 0; n < kRows; n += kBlockWidth * kLanes<T>) {
      T* out = d_rate_ + q * kRows + n;
      Vec<T> sums[Height][kBlockWidth];
      load_block<T>(out, kRows, sums);
      multiply_block<T>(length, tile_.squares + q * kRun, kRun, 1, tile_.terms + n, kRows, sums);
      store_block<T>(sums, out, kRows);
    }
  }

  HWY_NOINLINE void add_rate_gradient(Index length) {
    constexpr int kHeight = 5;
    for (Index q = 0; q < tile_.dims; q += kHeight) {
      with_constant<kHeight>(tile_.dims - q,
                             [&](auto height) HWY_ATTR { add_rate_block<height>(q, length); });
    }
  }

  /// Dot products, over the rows, of a few pairs' terms with `Height` dimensions of the rates.
  template <int Height>
  HWY_INLINE void add_inducing_block(Index q, Index m, Index k0, Index length) {
    Vec<T> own[Height];
    GPLVM_UNROLL
    for (int i = 0; i < Height; ++i) own[i] = splat<T>(0);
    const Index step = tile_.dims * kLanes<T>;
    const T* terms = tile_.terms;
    const T* rates = weighted_rate_ + q * kRows;
    const T* differences = tile_.differences + q * kRun;
    T* other = d_inducing_ + k0 * step + q * kLanes<T>;
    for (Index k = 0; k < length; k += kPairsAtOnce, terms += kPairsAtOnce * kRows) {
      Vec<T> dots[kPairsAtOnce][Height];
      clear_block<T>(dots);
      _Pragma("GCC unroll 1") for (int v = 0; v < kTileVectors; ++v) {
        Vec<T> line[kPairsAtOnce];
        GPLVM_UNROLL
        for (int j = 0; j < kPairsAtOnce; ++j) line[j] = load(terms + j * kRows, v);
        GPLVM_UNROLL
        for (int i = 0; i < Height; ++i) {
          const Vec<T> rate = load(rates + i * kRows, v);
          GPLVM_UNROLL
          for (int j = 0; j < kPairsAtOnce; ++j) dots[j][i] = hn::MulAdd(line[j], rate, dots[j][i]);
        }
      }
      GPLVM_UNROLL
      for (int j = 0; j < kPairsAtOnce; ++j, other += step) {
        GPLVM_UNROLL
        for (int i = 0; i < Height; ++i) {
          const Vec<T> pull = unfused(hn::Mul(dots[j][i], splat(differences[i * kRun + k + j])));
          own[i] = hn::Add(own[i], pull);
          store(hn::Add(load(other, i), pull), other, i);
        }
      }
    }
    T* d_own = d_inducing_ + m * step + q * kLanes<T>;
    GPLVM_UNROLL
    for (int i = 0; i < Height; ++i) store(hn::Sub(load(d_own, i), own[i]), d_own, i);
  }

  HWY_NOINLINE void add_inducing_gradient(Index m, Index k0, Index length) {
    constexpr int kHeight = kHas32Registers ? 5 : 2;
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
  T* const d_inducing_;     // M x Q vectors, halved
  MatrixView<T> sums_;
};

template <class T>
void run(const Team& team, const PairSumsVjp<T>& call) {
  const Index parts = parts_for(team, call.in);
  const Scratch<T> storage(team.memory, parts, PairGradients<T>::size(call.in));
  const InducingPartials<T> partials(team.memory, parts, call.d_inducing);
  const PartialSums<T> sums(team.memory, parts, call.sums);
  team.run(parts, [&](Index part) HWY_ATTR {
    PairGradients<T> gradients(call, storage.row(part), partials.start(part), sums.start(part));
    const Span rows = share(call.in.rows, part, parts, kTileRows<T>);
    for (Index first = rows.begin; first < rows.end; first += kTileRows<T>) {
      gradients.add_tile(first);
    }
    partials.finish(part);
  });
  partials.add_to_total(2);
  sums.add_to_total(team);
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
