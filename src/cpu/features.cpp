// Gaussian features and their gradient, with the vector lanes along whichever index is contiguous
// in the matrix: the rows of a feature-major one, or the inducing inputs of a wide row-major one.
// Either way the matrix is streamed once, in order.
#include <numbers>

#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/features.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {
namespace {

constexpr int kWidth = kGroupVectors / 2;  // Of a register block, along the rows.
constexpr Index kBlock = 32;  // Inducing inputs whose products with a tile stay in the first cache.

/// One dimension of a row and an inducing input, with either in the lanes.
template <class T>
struct Coordinates {
  Vec<T> center;
  Vec<T> precision;
  Vec<T> position;
};

/// out[i][v] = amplitude(i, v) exp(-1/2 sum_q ...), with the terms from coordinates(q, i, v).
template <class T, int Height, int Width, class Read, class Amplitude>
HWY_INLINE void find_features(Index dims, const Read coordinates, const Amplitude amplitude,
                              Vec<T> (&out)[Height][Width]) {
  clear_block<T>(out);
  for (Index q = 0; q < dims; ++q) {
    GPLVM_UNROLL
    for (int i = 0; i < Height * Width; ++i) {
      const Coordinates<T> at = coordinates(q, i / Width, i % Width);
      const Vec<T> difference = hn::Sub(at.center, at.position);
      Vec<T>& total = out[i / Width][i % Width];
      total = hn::MulAdd(hn::Mul(difference, at.precision), difference, total);
    }
  }
  GPLVM_UNROLL
  for (int i = 0; i < Height; ++i) {
    GPLVM_UNROLL
    for (Vec<T>& value : out[i]) value = hn::Mul(value, splat<T>(-std::numbers::log2e / 2));
    Exp2<T>::template apply<Width>(out[i], 0);
    GPLVM_UNROLL
    for (int v = 0; v < Width; ++v) out[i][v] = hn::Mul(out[i][v], amplitude(i, v));
  }
}

/// Adds one product g to a row's moments and to the pull on an inducing input. The precision in
/// `at` includes the row's weight.
template <class T>
HWY_INLINE void add_moments(Vec<T> product, const Coordinates<T>& at, Vec<T>& first, Vec<T>& second,
                            Vec<T>& pull) {
  const Vec<T> difference = hn::Sub(at.center, at.position);
  const Vec<T> moment = unfused(hn::Mul(product, difference));
  first = hn::Add(first, moment);
  second = hn::MulAdd(moment, difference, second);
  pull = hn::MulAdd(moment, at.precision, pull);
}

/// How the rows are cut between threads.
template <class T>
struct Sharing {
  Sharing(const Team& team, const FeatureInputs<T>& in)
      : rows(in.rows),
        parts(team.parts_for(divide_up(rows, kTileRows<T>),
                             rows * in.inducing.rows * (in.inducing.cols + 8) / kLanes<T>)) {}
  Span of(Index part) const { return share(rows, part, parts, kTileRows<T>); }

  Index rows;
  Index parts;
};

// ---- Rows in the lanes ----

template <class T>
HWY_NOINLINE void write_tile(const FeatureInputs<T> in, Index first, T* out, Index stride) {
  constexpr int kHeight = 2;
  const Index last = in.inducing.rows - 1;
  for (Index n = first; n < first + kTileRows<T>; n += kWidth * kLanes<T>) {
    for (Index m0 = 0; m0 <= last; m0 += kHeight) {
      const auto m = [=](int i) { return std::min(m0 + i, last); };
      Vec<T> features[kHeight][kWidth];
      find_features<T>(
          in.inducing.cols,
          [&](Index q, int i, int v) HWY_ATTR {
            return Coordinates<T>{load(&in.center(q, n), v), load(&in.precision(q, n), v),
                                  splat(in.inducing(m(i), q))};
          },
          [&](int, int v) HWY_ATTR { return load(in.amplitude + n, v); }, features);
      store_block<T>(features, out + m0 * stride + n - first, (m(1) - m0) * stride);
    }
  }
}

/// Writes the gradients of a block of log features, with zeros past the last row, and adds them to
/// the zeroth moments.
template <class T>
HWY_NOINLINE void find_tile_products(const FeaturesVjp<T>& call, Index first, Span block, T* out) {
  const FeatureCotangents<T> from = call.from;
  for (Index n = first; n < first + kTileRows<T>; n += kLanes<T>) {
    const auto inside = hn::FirstN(Tag<T>(), std::clamp<Index>(call.in.rows - n, 0, kLanes<T>));
    Vec<T> zeroth = block.begin == 0 ? splat<T>(0) : load(call.moments.zeroth + n);
    for (Index m = block.begin; m < block.end; ++m) {
      Vec<T> product = from.log_cotangent.given() ? load(&from.log_cotangent(m, n)) : splat<T>(0);
      if (from.cotangent.given()) {
        product = hn::MulAdd(load(&from.features(m, n)), load(&from.cotangent(m, n)), product);
      }
      product = hn::IfThenElseZero(inside, product);
      store(product, out + (m - block.begin) * kTileRows<T> + n - first);
      zeroth = hn::Add(zeroth, product);
    }
    store(zeroth, call.moments.zeroth + n);
  }
}

/// The same from row-major arrays.
template <class T>
HWY_NOINLINE void find_turned_products(const FeaturesVjp<T>& call, Index first, Span block,
                                       T* out) {
  HWY_ALIGN T storage[kTileRows<T> * kBlock];
  const MatrixView<T> by_row(storage, kTileRows<T>, kBlock);
  const FeatureCotangents<T> from = call.from;
  const Index rows = std::min(kTileRows<T>, call.in.rows - first);
  for (Index i = 0; i < rows; ++i) {
    for (Index m = block.begin; m < block.end; m += kLanes<T>) {
      store(hn::Mul(load_first(&from.features(first + i, m), block.end - m),
                    load_first(&from.cotangent(first + i, m), block.end - m)),
            &by_row(i, m - block.begin));
    }
  }
  std::fill(by_row.row(rows), std::end(storage), T{0});
  transpose<T>(by_row.col_range(0, round_up(block.size(), kLanes<T>)), out, kTileRows<T>);
  for (int v = 0; v < kTileVectors; ++v) {
    Vec<T> zeroth = block.begin == 0 ? splat<T>(0) : load(call.moments.zeroth + first, v);
    for (Index m = 0; m < block.size(); ++m)
      zeroth = hn::Add(zeroth, load(out + m * kTileRows<T>, v));
    store(zeroth, call.moments.zeroth + first, v);
  }
}

template <class T>
HWY_NOINLINE void add_tile_moments(const FeaturesVjp<T>& call, Index first, Span block,
                                   const T* products, T* d_inducing) {
  const FeatureInputs<T> in = call.in;
  for (Index q = 0; q < in.inducing.cols; ++q) {
    for (Index n = first; n < first + kTileRows<T>; n += kWidth * kLanes<T>) {
      Vec<T> center[kWidth], precision[kWidth], moments[2][kWidth];
      T* first_moment = &call.moments.first(q, n);
      const Index to_second = &call.moments.second(q, n) - first_moment;
      clear_block<T>(moments);
      if (block.begin > 0) load_block<T>(first_moment, to_second, moments);
      GPLVM_UNROLL
      for (int v = 0; v < kWidth; ++v) {
        center[v] = load(&in.center(q, n), v);
        precision[v] = hn::Mul(load(&in.precision(q, n), v), load(in.weight + n, v));
      }
      const T* product = products + n - first;
      for (Index m = block.begin; m < block.end; ++m, product += kTileRows<T>) {
        const Vec<T> position = splat(in.inducing(m, q));
        Vec<T> pull = load(d_inducing, m * in.inducing.cols + q);
        GPLVM_UNROLL
        for (int v = 0; v < kWidth; ++v) {
          add_moments<T>(load(product, v), {center[v], precision[v], position}, moments[0][v],
                         moments[1][v], pull);
        }
        store(pull, d_inducing, m * in.inducing.cols + q);
      }
      store_block<T>(moments, first_moment, to_second);
    }
  }
}

template <class T>
void backward_by_tiles(const Team& team, const FeaturesVjp<T>& call) {
  const Sharing<T> sharing(team, call.in);
  const InducingPartials<T> partials(team.memory, sharing.parts, call.d_inducing);
  team.run(sharing.parts, [&](Index part) HWY_ATTR {
    HWY_ALIGN T products[kBlock * kTileRows<T>];
    T* d_inducing = partials.start(part);
    const Span rows = sharing.of(part);
    for (Index first = rows.begin; first < rows.end; first += kTileRows<T>) {
      for (Index m = 0; m < call.in.inducing.rows; m += kBlock) {
        const Span block{m, std::min(call.in.inducing.rows, m + kBlock)};
        (call.from.layout == Layout::row_major
             ? find_turned_products<T>
             : find_tile_products<T>)(call, first, block, products);
        add_tile_moments(call, first, block, products, d_inducing);
      }
    }
    partials.finish(part);
  });
  partials.add_to_total(1);
}

// ---- Inducing inputs in the lanes ----

constexpr int kRowsAtOnce = kGroupVectors / 2;

/// Z^T, padded with zeros to whole pairs of vectors.
template <class T>
class InducingLines : public Scratch<T> {
 public:
  InducingLines(Memory& memory, MatrixView<const T> inducing)
      : Scratch<T>(memory, inducing.cols, round_up(inducing.rows, 2 * kLanes<T>),
                   round_up(inducing.rows, 2 * kLanes<T>) + kLanes<T>) {
    std::fill_n(this->data, this->rows * this->stride, T{0});
    transpose(inducing, this->data, this->stride);
  }
};

template <class T>
HWY_NOINLINE void write_rows(const FeatureInputs<T> in, const MatrixView<const T> lines, Index n,
                             const MatrixView<T> out) {
  constexpr int kVectors = 2;
  const Index ahead = std::min<Index>(kRowsAtOnce, in.rows - 1 - n) * out.stride;
  for (Index m = 0; m < out.cols; m += kVectors * kLanes<T>) {
    Vec<T> features[kVectors][kRowsAtOnce];
    find_features<T>(
        lines.rows,
        [&](Index q, int v, int i) HWY_ATTR {
          return Coordinates<T>{splat(in.center(q, n + i)), splat(in.precision(q, n + i)),
                                load(&lines(q, m), v)};
        },
        [&](int, int i) HWY_ATTR { return splat(in.amplitude[n + i]); }, features);
    GPLVM_UNROLL
    for (int j = 0; j < kRowsAtOnce * kVectors; ++j) {
      const int i = j / kVectors;
      const Index column = m + j % kVectors * kLanes<T>;
      if (n + i >= in.rows || column >= out.cols) continue;
      __builtin_prefetch(&out(n + i, column) + ahead, 1, 2);
      store_first(features[j % kVectors][i], &out(n + i, column), out.cols - column);
    }
  }
}

/// kRowsAtOnce rows against a span of the inducing inputs. Adds to the rows' moments.
template <class T>
HWY_NOINLINE void add_row_moments(const FeaturesVjp<T>& call, const MatrixView<const T> lines,
                                  Index n, Span span, T* products, const MatrixView<T> pulls) {
  const FeatureInputs<T> in = call.in;
  const FeatureCotangents<T> from = call.from;
  const Index vectors = divide_up(span.size(), kLanes<T>);
  const auto add_sums = [&](const Vec<T>* values, T* totals) HWY_ATTR {
    GPLVM_UNROLL
    for (int i = 0; i < kRowsAtOnce; ++i) {
      totals[i] = sum_lanes<T>(values[i]) + (span.begin == 0 ? 0 : totals[i]);
    }
  };

  Vec<T> zeroth[1][kRowsAtOnce];
  clear_block<T>(zeroth);
  for (Index v = 0; v < vectors; ++v) {
    const Index m = span.begin + v * kLanes<T>;
    GPLVM_UNROLL
    for (int i = 0; i < kRowsAtOnce; ++i) {
      const Vec<T> product = n + i < in.rows
                                 ? hn::Mul(load_first(&from.features(n + i, m), span.end - m),
                                           load_first(&from.cotangent(n + i, m), span.end - m))
                                 : splat<T>(0);
      store(product, products, v * kRowsAtOnce + i);
      zeroth[0][i] = hn::Add(zeroth[0][i], product);
    }
  }
  add_sums(zeroth[0], call.moments.zeroth + n);

  for (Index q = 0; q < lines.rows; ++q) {
    Vec<T> center[kRowsAtOnce], precision[kRowsAtOnce], moments[2][kRowsAtOnce];
    clear_block<T>(moments);
    GPLVM_UNROLL
    for (int i = 0; i < kRowsAtOnce; ++i) {
      center[i] = splat(in.center(q, n + i));
      precision[i] = splat(in.precision(q, n + i) * in.weight[n + i]);
    }
    // The first dimensions each fetch one of the next rows, so memory is never idle.
    const MatrixView<const T>& matrix = q % 2 == 0 ? from.features : from.cotangent;
    const T* next = &matrix(
        std::min(n + (q < 2 * kRowsAtOnce ? kRowsAtOnce + q / 2 : 0), in.rows - 1), span.begin);
    const T* positions = &lines(q, span.begin);
    T* line_pulls = &pulls(q, span.begin);
    for (Index v = 0; v < vectors; ++v) {
      __builtin_prefetch(next + v * kLanes<T>, 0, 2);
      const Vec<T> position = load(positions, v);
      Vec<T> pull = load(line_pulls, v);
      GPLVM_UNROLL
      for (int i = 0; i < kRowsAtOnce; ++i) {
        add_moments<T>(load(products, v * kRowsAtOnce + i), {center[i], precision[i], position},
                       moments[0][i], moments[1][i], pull);
      }
      store(pull, line_pulls, v);
    }
    add_sums(moments[0], &call.moments.first(q, n));
    add_sums(moments[1], &call.moments.second(q, n));
  }
}

template <class T>
void backward_row_major(const Team& team, const FeaturesVjp<T>& call) {
  constexpr Index kSpan = 64 * kLanes<T>;
  const Sharing<T> sharing(team, call.in);
  const InducingLines<T> lines(team.memory, call.in.inducing);
  const Scratch<T> partials(team.memory, sharing.parts * lines.rows, lines.stride);
  const Index count = call.in.inducing.rows;
  team.run(sharing.parts, [&](Index part) HWY_ATTR {
    HWY_ALIGN T products[kSpan * kRowsAtOnce];
    const MatrixView<T> pulls = partials.row_range(part * lines.rows, lines.rows);
    std::fill_n(pulls.data, pulls.size(), T{0});
    const Span rows = sharing.of(part);
    for (Index n = rows.begin; n < rows.end; n += kRowsAtOnce) {
      for (Index m = 0; m < count; m += kSpan) {
        add_row_moments<T>(call, lines, n, {m, std::min(count, m + kSpan)}, products, pulls);
      }
    }
  });
  for (Index line = 0; line < partials.rows; ++line) {
    const Index q = line % lines.rows;
    for (Index m = 0; m < count; ++m) call.d_inducing(m, q) += partials(line, m);
  }
}

/// Short rows would leave lanes empty, so those are turned a tile at a time.
template <class T>
bool is_wide(Layout layout, const FeatureInputs<T>& in) {
  return layout == Layout::row_major && in.inducing.rows > 2 * kBlock;
}

template <class T>
void run(const Team& team, const Features<T>& call) {
  if (call.layout == Layout::row_major && !is_wide(call.layout, call.in)) {
    const Sharing<T> sharing(team, call.in);
    const Scratch<T> tiles(team.memory, sharing.parts, call.out.cols * kTileRows<T>);
    team.run(sharing.parts, [&](Index part) HWY_ATTR {
      const Span rows = sharing.of(part);
      for (Index n = rows.begin; n < rows.end; n += kTileRows<T>) {
        write_tile(call.in, n, tiles.row(part), kTileRows<T>);
        transpose<T>(
            {tiles.row(part), call.out.cols, std::min(kTileRows<T>, rows.end - n), kTileRows<T>},
            call.out.row(n), call.out.stride);
      }
    });
    return;
  }
  if (call.layout == Layout::row_major) {
    const Sharing<T> sharing(team, call.in);
    const InducingLines<T> lines(team.memory, call.in.inducing);
    team.run(sharing.parts, [&](Index part) HWY_ATTR {
      const Span rows = sharing.of(part);
      for (Index n = rows.begin; n < rows.end; n += kRowsAtOnce) {
        write_rows<T>(call.in, lines, n, call.out);
      }
    });
    return;
  }
  FeatureInputs<T> padded = call.in;
  padded.rows = round_up(padded.rows, kRowPadding);
  const Sharing<T> sharing(team, padded);
  team.run(sharing.parts, [&](Index part) HWY_ATTR {
    const Span rows = sharing.of(part);
    for (Index n = rows.begin; n < rows.end; n += kTileRows<T>)
      write_tile(padded, n, call.out.data + n, call.out.stride);
  });
}

template <class T>
void run(const Team& team, const FeaturesVjp<T>& call) {
  (is_wide(call.from.layout, call.in) ? backward_row_major<T> : backward_by_tiles<T>)(team, call);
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
