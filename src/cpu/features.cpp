// Gaussian features and their gradient, one tile of rows at a time with the rows in the lanes.
// Row-major callers' matrices pass through a transposed panel that stays in cache.
#include <numbers>

#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/features.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kPanelHeight = 128;  // Inducing inputs transposed at once.
constexpr Index kBlock = 32;         // Inducing inputs whose products stay in the first cache.

/// Fetches the next panel of a caller's matrix into the second cache a little at a time, so that
/// waiting for main memory overlaps with the arithmetic.
template <class T>
class Prefetcher {
 public:
  /// The panel after the one at (first, m0), over `steps` calls of advance.
  Prefetcher(MatrixView<const T> matrix, Layout layout, Index first, Index m0, Index steps) {
    if (layout != Layout::row_major) return;
    m0 += kPanelHeight;
    if (m0 >= matrix.cols) {
      m0 = 0;
      first += kTileRows<T>;
    }
    if (first >= matrix.rows) return;
    panel_ = {&matrix(first, m0), std::min(kTileRows<T>, matrix.rows - first),
              std::min(kPanelHeight, matrix.cols - m0), matrix.stride};
    lines_per_step_ = divide_up(panel_.rows * divide_up(panel_.cols, kLine), steps);
  }

  HWY_INLINE void advance() {
    for (Index line = 0; line < lines_per_step_ && row_ < panel_.rows; ++line) {
      __builtin_prefetch(&panel_(row_, col_), 0, 2);
      col_ += kLine;
      if (col_ >= panel_.cols) {
        col_ = 0;
        ++row_;
      }
    }
  }

 private:
  static constexpr Index kLine = 64 / sizeof(T);
  MatrixView<const T> panel_;
  Index lines_per_step_ = 0;
  Index row_ = 0;
  Index col_ = 0;
};

template <class T>
HWY_INLINE void find_features(const FeatureInputs<T>& in, Index first, Index m,
                              Vec<T> (&out)[kTileVectors]) {
  GPLVM_UNROLL
  for (int v = 0; v < kTileVectors; ++v) out[v] = splat<T>(0);
  const T* center = in.center.data + first;
  const T* precision = in.precision.data + first;
  for (Index q = 0; q < in.inducing.cols; ++q) {
    const Vec<T> inducing = splat(in.inducing(m, q));
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      const Vec<T> difference = hn::Sub(inducing, load(center, v));
      out[v] = hn::MulAdd(hn::Mul(difference, load(precision, v)), difference, out[v]);
    }
    center += in.center.stride;
    precision += in.precision.stride;
  }
  GPLVM_UNROLL
  for (int v = 0; v < kTileVectors; ++v) {
    out[v] = hn::Mul(out[v], splat<T>(-std::numbers::log2e / 2));
  }
  exp2_tile<T>(out, 0);
  GPLVM_UNROLL
  for (int v = 0; v < kTileVectors; ++v) out[v] = hn::Mul(out[v], load(in.amplitude + first, v));
}

template <class T>
Index parts_for(const Team& team, const FeatureInputs<T>& in) {
  const Index tiles = divide_up(in.rows, kTileRows<T>);
  return team.parts_for(tiles, tiles * in.inducing.rows * (in.inducing.cols + 8) * 10);
}

template <class T>
void run(const Team& team, const Features<T>& call) {
  constexpr Index kRows = kTileRows<T>;
  const bool row_major = call.layout == Layout::row_major;
  FeatureInputs<T> inputs = call.in;
  if (!row_major) inputs.rows = round_up(inputs.rows, kRowPadding);
  const Index count = inputs.inducing.rows;
  const Index parts = parts_for(team, inputs);
  const Scratch<T> panels(team.memory, parts, std::min(count, kPanelHeight) * kRows);

  team.run(parts, [&](Index part) HWY_ATTR {
    const FeatureInputs<T> in = inputs;  // A local copy cannot alias the output.
    const Span rows = share(in.rows, part, parts, kRows);
    for (Index first = rows.begin; first < rows.end; first += kRows) {
      for (Index m0 = 0; m0 < count; m0 += kPanelHeight) {
        const MatrixView<T> panel(row_major ? panels.row(part) : &call.out(m0, first),
                                  std::min(kPanelHeight, count - m0),
                                  std::min(kRows, in.rows - first),
                                  row_major ? kRows : call.out.stride);
        Prefetcher<T> prefetcher(call.out, call.layout, first, m0, panel.rows);
        for (Index m = 0; m < panel.rows; ++m) {
          prefetcher.advance();
          Vec<T> features[kTileVectors];
          find_features(in, first, m0 + m, features);
          GPLVM_UNROLL
          for (int v = 0; v < kTileVectors; ++v) store(features[v], panel.row(m), v);
        }
        if (row_major) transpose<T>(panel, &call.out(first, m0), call.out.stride, false);
      }
    }
  });
}

/// Adds one dimension's first and second moments of a block of products g, and their pull on each z.
template <class T>
HWY_NOINLINE void add_moments(const FeaturesVjp<T>& call, Index first, Index q, Span block,
                              const T* products, T* d_inducing) {
  constexpr int kWidth = kGroupVectors / 2;
  const MatrixView<const T> inducing = call.in.inducing;
  for (Index n = 0; n < kTileRows<T>; n += kWidth * kLanes<T>) {
    T* first_moment = &call.moments.first(q, first + n);
    T* second_moment = &call.moments.second(q, first + n);
    Vec<T> center[kWidth], pull[kWidth], firsts[kWidth], seconds[kWidth];
    GPLVM_UNROLL
    for (int v = 0; v < kWidth; ++v) {
      center[v] = load(&call.in.center(q, first + n), v);
      pull[v] =
          hn::Mul(load(&call.in.precision(q, first + n), v), load(call.in.weight + first + n, v));
      firsts[v] = block.begin == 0 ? splat<T>(0) : load(first_moment, v);
      seconds[v] = block.begin == 0 ? splat<T>(0) : load(second_moment, v);
    }
    const T* product = products + n;
    for (Index m = block.begin; m < block.end; ++m, product += kTileRows<T>) {
      const Vec<T> position = splat(inducing(m, q));
      Vec<T> d_position = load(d_inducing, m * inducing.cols + q);
      GPLVM_UNROLL
      for (int v = 0; v < kWidth; ++v) {
        const Vec<T> difference = hn::Sub(center[v], position);
        const Vec<T> moment = unfused(hn::Mul(load(product, v), difference));
        firsts[v] = hn::Add(firsts[v], moment);
        seconds[v] = hn::MulAdd(moment, difference, seconds[v]);
        d_position = hn::MulAdd(moment, pull[v], d_position);
      }
      store(d_position, d_inducing, m * inducing.cols + q);
    }
    GPLVM_UNROLL
    for (int v = 0; v < kWidth; ++v) {
      store(firsts[v], first_moment, v);
      store(seconds[v], second_moment, v);
    }
  }
}

/// Writes the gradients of some log features as lines of one tile, with zeros past the last row,
/// and adds them to the zeroth moments.
template <class T>
void find_products(const FeaturesVjp<T>& call, Index first, Span span, T* panel) {
  constexpr Index kRows = kTileRows<T>;
  const Index width = std::min(kRows, call.in.rows - first);
  const FeatureCotangents<T> from = call.from;
  const bool row_major = from.layout == Layout::row_major;
  if (row_major) {
    transpose<T>(width, span.size(), true, panel, kRows,
                 [from, first, span](Index n, Index m, auto read) HWY_ATTR {
                   return read(&from.features(first + n, span.begin + m)) *
                          read(&from.cotangent(first + n, span.begin + m));
                 });
  }
  Vec<T> zeroth[1][kTileVectors];
  clear_block<T>(zeroth);
  if (span.begin > 0) load_block<T>(call.moments.zeroth + first, 0, zeroth);
  for (Index m = span.begin; m < span.end; ++m, panel += kRows) {
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      Vec<T> product = splat<T>(0);
      if (from.cotangent.given()) {
        product = row_major ? load(panel, v)
                            : hn::Mul(load(&from.features(m, first), v), load(&from.cotangent(m, first), v));
      }
      if (from.log_cotangent.given()) product = hn::Add(product, load(&from.log_cotangent(m, first), v));
      const Index inside = std::clamp<Index>(width - v * kLanes<T>, 0, kLanes<T>);
      product = hn::IfThenElseZero(hn::FirstN(Tag<T>(), inside), product);
      store(product, panel, v);
      zeroth[0][v] = hn::Add(zeroth[0][v], product);
    }
  }
  store_block<T>(zeroth, call.moments.zeroth + first, 0);
}

template <class T>
void run(const Team& team, const FeaturesVjp<T>& call) {
  constexpr Index kRows = kTileRows<T>;
  const Index count = call.in.inducing.rows;
  const Index dims = call.in.inducing.cols;
  const Index parts = parts_for(team, call.in);
  const Scratch<T> panels(team.memory, parts, std::min(count, kPanelHeight) * kRows);
  const InducingPartials<T> partials(team.memory, parts, call.d_inducing);

  team.run(parts, [&](Index part) HWY_ATTR {
    T* d_inducing = partials.start(part);
    const Span rows = share(call.in.rows, part, parts, kRows);
    for (Index first = rows.begin; first < rows.end; first += kRows) {
      for (Index m0 = 0; m0 < count; m0 += kPanelHeight) {
        const Span panel{m0, std::min(count, m0 + kPanelHeight)};
        find_products(call, first, panel, panels.row(part));
        const Index steps = divide_up(panel.size(), kBlock) * dims;
        Prefetcher<T> features(call.from.features, call.from.layout, first, m0, steps);
        Prefetcher<T> cotangents(call.from.cotangent, call.from.layout, first, m0, steps);
        for (Index m = panel.begin; m < panel.end; m += kBlock) {
          for (Index q = 0; q < dims; ++q) {
            features.advance();
            cotangents.advance();
            add_moments(call, first, q, {m, std::min(panel.end, m + kBlock)},
                        panels.row(part) + (m - m0) * kRows, d_inducing);
          }
        }
      }
    }
    partials.finish(part);
  });
  partials.add_to_total(1);
}

}  // namespace

void run_feature_kernel(const Team& team, const FeatureKernel& kernel) {
  std::visit([&](const auto& call) HWY_ATTR { run(team, call); }, kernel);
}

}  // namespace gplvm::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gplvm::cpu {

HWY_EXPORT(run_feature_kernel);

void run_feature_kernel(const Team& team, const FeatureKernel& kernel) {
  HWY_DYNAMIC_DISPATCH(run_feature_kernel)(team, kernel);
}

}  // namespace gplvm::cpu
#endif
