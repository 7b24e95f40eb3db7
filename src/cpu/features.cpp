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

constexpr Index kPanelHeight = 512;  // Inducing inputs transposed at once.
constexpr Index kBlock = 32;         // Inducing inputs whose products stay in the first cache.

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
        for (Index m = 0; m < panel.rows; ++m) {
          Vec<T> features[kTileVectors];
          find_features(in, first, m0 + m, features);
          GPLVM_UNROLL
          for (int v = 0; v < kTileVectors; ++v) store(features[v], panel.row(m), v);
        }
        if (row_major) transpose<T>(panel, &call.out(first, m0), call.out.stride);
      }
    }
  });
}

/// Adds the first and second moments of a block of products g, and their pull on each z.
template <class T>
HWY_NOINLINE void add_moments(const FeaturesVjp<T>& call, Index first, Span block,
                              const T* products, T* d_inducing) {
  constexpr int kWidth = kGroupVectors / 2;
  const MatrixView<const T> inducing = call.in.inducing;
  for (Index q = 0; q < inducing.cols; ++q) {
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
          const Vec<T> moment = hn::Mul(load(product, v), difference);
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
}

/// Packs the cotangents of some inducing inputs as lines of one tile, with zeros past the last row.
template <class T>
void load_panel(const FeaturesVjp<T>& call, Index first, Span span, T* panel) {
  constexpr Index kRows = kTileRows<T>;
  const Index width = std::min(kRows, call.in.rows - first);
  const MatrixView<const T> source = call.cotangent;
  if (call.layout == Layout::row_major) {
    transpose<T>({&source(first, span.begin), width, span.size(), source.stride}, panel, kRows);
  } else {
    copy_tile(&source(span.begin, first), source.stride, panel, kRows, span.size());
  }
  for (Index m = 0; width < kRows && m < span.size(); ++m) {
    std::fill_n(panel + m * kRows + width, kRows - width, T{0});
  }
}

template <class T>
void run(const Team& team, const FeaturesVjp<T>& call) {
  constexpr Index kRows = kTileRows<T>;
  const Index count = call.in.inducing.rows;
  const Index parts = parts_for(team, call.in);
  const Scratch<T> panels(team.memory, parts, std::min(count, kPanelHeight) * kRows);
  const InducingPartials<T> partials(team.memory, parts, call.d_inducing);

  team.run(parts, [&](Index part) HWY_ATTR {
    const FeatureInputs<T> in = call.in;
    T* d_inducing = partials.start(part);
    const Span rows = share(in.rows, part, parts, kRows);
    for (Index first = rows.begin; first < rows.end; first += kRows) {
      T* zeroth = call.moments.zeroth + first;
      std::fill_n(zeroth, kRows, T{0});
      for (Index m0 = 0; m0 < count; m0 += kBlock) {
        if (m0 % kPanelHeight == 0) {
          load_panel(call, first, {m0, std::min(count, m0 + kPanelHeight)}, panels.row(part));
        }
        const Span block{m0, std::min(count, m0 + kBlock)};
        T* products = panels.row(part) + m0 % kPanelHeight * kRows;
        for (Index m = 0; m < block.size(); ++m) {
          Vec<T> features[kTileVectors];
          find_features(in, first, m0 + m, features);
          GPLVM_UNROLL
          for (int v = 0; v < kTileVectors; ++v) {
            const Vec<T> product = hn::Mul(features[v], load(products + m * kRows, v));
            store(product, products + m * kRows, v);
            store(hn::Add(load(zeroth, v), product), zeroth, v);
          }
        }
        add_moments(call, first, block, products, d_inducing);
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
