// Vector building blocks, compiled once per instruction set; hence Highway's toggling guard.
#if defined(GPLVM_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GPLVM_CPU_VECTORS_INL
#undef GPLVM_CPU_VECTORS_INL
#else
#define GPLVM_CPU_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <limits>
#include <type_traits>

#include "cpu/team.hpp"
#include "formulas/exp2.hpp"

#define GPLVM_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
constexpr Index kLanes = hn::MaxLanes(Tag<T>());

constexpr bool kIsAvx512 = HWY_TARGET == HWY_AVX3;
constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || kIsAvx512;

/// The fused kernels put rows in the lanes and work on tiles of this many vectors, which gives two
/// multiply-add pipes of latency four enough independent work.
constexpr int kTileVectors = 8;
template <class T>
constexpr Index kTileRows = kTileVectors* kLanes<T>;
/// The part of a tile for which three values per vector fit in registers.
constexpr int kGroupVectors = kHas32Registers ? 8 : 4;

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}
/// The given vector of an array.
template <class T>
HWY_INLINE Vec<T> load(const T* values, Index vector = 0) {
  return hn::LoadU(Tag<T>(), values + vector * kLanes<T>);
}
template <class T>
HWY_INLINE void store(Vec<T> value, T* values, Index vector = 0) {
  hn::StoreU(value, Tag<T>(), values + vector * kLanes<T>);
}
/// Like load and store, but touching only the first `count` values if that is less than a vector.
template <class T>
HWY_INLINE Vec<T> load_first(const T* values, Index count) {
  if (HWY_LIKELY(count >= kLanes<T>)) return load(values);
#if HWY_MEM_OPS_MIGHT_FAULT
  T padded[kLanes<T>] = {};
  std::copy_n(values, count, padded);
  return load(padded);
#else
  return hn::MaskedLoad(hn::FirstN(Tag<T>(), count), Tag<T>(), values);
#endif
}
template <class T>
HWY_INLINE void store_first(Vec<T> value, T* values, Index count) {
  if (HWY_LIKELY(count >= kLanes<T>)) return store(value, values);
#if HWY_MEM_OPS_MIGHT_FAULT
  T whole[kLanes<T>];
  store(value, whole);
  std::copy_n(whole, count, values);
#else
  hn::BlendedStore(value, hn::FirstN(Tag<T>(), count), Tag<T>(), values);
#endif
}

template <class T>
HWY_INLINE T sum_lanes(Vec<T> value) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), value));
}

/// Keeps a product from being fused into each of the additions that use it. One multiplication and
/// two additions beat two multiply-adds where additions have pipes of their own.
template <class V>
HWY_INLINE V unfused(V product) {
#if HWY_TARGET == HWY_AVX3
  asm("" : "+v"(product.raw));
#endif
  return product;
}

/// With Count = kLanes, lane i of the result is the sum of vectors[i]'s lanes.
template <class T, int Count>
HWY_INLINE Vec<T> sum_each(const Vec<T>* vectors) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (Count > 1) {
    const Vec<T> low = sum_each<T, Count / 2>(vectors);
    const Vec<T> high = sum_each<T, Count / 2>(vectors + Count / 2);
    return hn::Add(hn::ConcatEven(Tag<T>(), high, low), hn::ConcatOdd(Tag<T>(), high, low));
  }
#endif
  return vectors[0];
}

/// Copies `height` lines of one tile's width.
template <class T>
HWY_INLINE void copy_tile(const T* from, Index from_stride, T* to, Index to_stride, Index height) {
  for (Index i = 0; i < height; ++i) {
    GPLVM_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      store(load(from + i * from_stride, v), to + i * to_stride, v);
    }
  }
}

/// 2^x - offset for x <= 0; see formulas/exp2.hpp. Below the normal range 2^x becomes zero.
template <class T>
class Exp2 {
  using Bits = hwy::MakeSigned<T>;
  using BitsTag = hn::RebindToSigned<Tag<T>>;
  // Only AVX-512 looks up a useful table in one instruction.
  static constexpr int kTableSize = kIsAvx512 ? kLanes<T> : 1;
  static constexpr int kShift =
      std::numeric_limits<T>::digits - 1 - std::countr_zero(static_cast<unsigned>(kTableSize));
  static constexpr Exp2Polynomial kPolynomial = make_exp2_polynomial<T>(kTableSize);

  struct Table {
    Bits bits[kLanes<T>];
  };
  // The shift below carries the table index into the fraction; each entry cancels that.
  static constexpr Table make_table() {
    Table table{};
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const int j = lane % kTableSize;
      const T power = static_cast<T>(make_exp2_table().values[j * kMaxExp2Table / kTableSize]);
      table.bits[lane] = std::bit_cast<Bits>(power) - (Bits{j} << kShift);
    }
    return table;
  }

 public:
  /// Works stage by stage over the vectors, so that their long dependency chains overlap.
  template <int Count>
  static HWY_INLINE void apply(Vec<T>* x, T offset) {
    static constexpr Table kTable = make_table();
    const Vec<T> lowest = splat<T>(std::numeric_limits<T>::min_exponent - 2);
    // Adding this rounds to a multiple of 1 / kTableSize, which then sits in the lowest bits.
    const Vec<T> rounder = splat<T>(T{1.5} * static_cast<T>(Bits{1} << kShift));
    Vec<T> scale[Count];
    Vec<T> polynomial[Count];
    GPLVM_UNROLL
    for (int v = 0; v < Count; ++v) {
      x[v] = hn::Max(lowest, x[v]);
      const Vec<T> shifted = hn::Add(x[v], rounder);
      x[v] = hn::Sub(x[v], hn::Sub(shifted, rounder));
      const auto steps = hn::BitCast(BitsTag(), shifted);
      auto entry = hn::LoadU(BitsTag(), kTable.bits);
#if HWY_TARGET == HWY_AVX3
      {
        // The instruction reads only an index's lowest bits, so they need no mask.
        using Indices = decltype(hn::IndicesFromVec(BitsTag(), steps));
        entry = hn::TableLookupLanes(entry, Indices{steps.raw});
      }
#endif
      scale[v] = hn::BitCast(Tag<T>(), hn::Add(entry, hn::ShiftLeft<kShift>(steps)));
      polynomial[v] = splat<T>(kPolynomial.coefficients[kPolynomial.degree]);
    }
    GPLVM_UNROLL
    for (int power = kPolynomial.degree - 1; power >= 0; --power) {
      GPLVM_UNROLL
      for (int v = 0; v < Count; ++v) {
        polynomial[v] = hn::MulAdd(polynomial[v], x[v], splat<T>(kPolynomial.coefficients[power]));
      }
    }
    GPLVM_UNROLL
    for (int v = 0; v < Count; ++v) {
      const Vec<T> base = std::is_same_v<T, float> ? scale[v] : hn::Sub(scale[v], splat(offset));
      x[v] = hn::MulAdd(hn::Mul(scale[v], x[v]), polynomial[v], base);
    }
  }
};

template <class T>
HWY_INLINE void exp2_tile(Vec<T> (&x)[kTileVectors], T offset) {
  GPLVM_UNROLL
  for (int v = 0; v < kTileVectors; v += kGroupVectors) {
    Exp2<T>::template apply<kGroupVectors>(x + v, offset);
  }
}

template <class T, int Height, int Width>
HWY_INLINE void clear_block(Vec<T> (&block)[Height][Width]) {
  GPLVM_UNROLL
  for (int i = 0; i < Height * Width; ++i) block[i / Width][i % Width] = splat<T>(0);
}
template <class T, int Height, int Width>
HWY_INLINE void load_block(const T* from, Index stride, Vec<T> (&block)[Height][Width]) {
  GPLVM_UNROLL
  for (int i = 0; i < Height * Width; ++i) {
    block[i / Width][i % Width] = load(from + i / Width * stride, i % Width);
  }
}
template <class T, int Height, int Width>
HWY_INLINE void store_block(const Vec<T> (&block)[Height][Width], T* to, Index stride) {
  GPLVM_UNROLL
  for (int i = 0; i < Height * Width; ++i) {
    store(block[i / Width][i % Width], to + i / Width * stride, i % Width);
  }
}

/// A register block of a matrix product: sums[i][v] += sum_k left(i, k) * right[k][v].
template <class T, int Height, int Width>
HWY_INLINE void multiply_block(Index depth, const T* left, Index left_row_step,
                               Index left_depth_step, const T* right, Index right_stride,
                               Vec<T> (&sums)[Height][Width]) {
  for (Index k = 0; k < depth; ++k, left += left_depth_step, right += right_stride) {
    Vec<T> line[Width];
    GPLVM_UNROLL
    for (int v = 0; v < Width; ++v) line[v] = load(right, v);
    GPLVM_UNROLL
    for (int i = 0; i < Height; ++i) {
      const Vec<T> factor = splat(left[i * left_row_step]);
      GPLVM_UNROLL
      for (int v = 0; v < Width; ++v) sums[i][v] = hn::MulAdd(factor, line[v], sums[i][v]);
    }
  }
}

constexpr int kBlockHeight = 6;
constexpr int kBlockWidth = kHas32Registers ? 4 : 2;

/// Calls visit with `size`, which is from 1 to Largest, as a compile-time constant.
template <int Largest, class Visit>
HWY_INLINE void with_constant(Index size, const Visit& visit) {
  if constexpr (Largest > 1) {
    if (size < Largest) return with_constant<Largest - 1>(size, visit);
  }
  visit(std::integral_constant<int, Largest>());
}

/// to(j, i) = from(i, j)
template <class T>
void transpose(const MatrixView<const T> from, T* to, Index to_stride) {
  constexpr int kSide = kLanes<T>;
  if (from.rows < kSide || from.cols < kSide) {
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = 0; j < from.cols; ++j) to[j * to_stride + i] = from(i, j);
    }
    return;
  }
  for (Index row = 0; row < from.rows; row += kSide) {
    for (Index col = 0; col < from.cols; col += kSide) {
      // A ragged edge overlaps the square before it.
      const Index i = std::min(row, from.rows - kSide);
      const Index j = std::min(col, from.cols - kSide);
      Vec<T> lines[kSide];
      GPLVM_UNROLL
      for (int line = 0; line < kSide; ++line) lines[line] = load(&from(i + line, j));
#if HWY_TARGET != HWY_SCALAR
      // Separating even from odd elements log2(side) times transposes a square.
      GPLVM_UNROLL
      for (int round = 0; round < std::countr_zero(unsigned{kSide}); ++round) {
        Vec<T> next[kSide];
        GPLVM_UNROLL
        for (int line = 0; line < kSide / 2; ++line) {
          next[line] = hn::ConcatEven(Tag<T>(), lines[2 * line + 1], lines[2 * line]);
          next[line + kSide / 2] = hn::ConcatOdd(Tag<T>(), lines[2 * line + 1], lines[2 * line]);
        }
        GPLVM_UNROLL
        for (int line = 0; line < kSide; ++line) lines[line] = next[line];
      }
#endif
      GPLVM_UNROLL
      for (int line = 0; line < kSide; ++line) store(lines[line], to + (j + line) * to_stride + i);
    }
  }
}

/// Each part's running gradient of the inducing inputs, with the lanes not yet added together.
template <class T>
class InducingPartials {
 public:
  InducingPartials(Memory& memory, Index parts, View total)
      : total_(total),
        vectors_(memory, parts, (total.rows + kSpareRows) * total.cols * kLanes<T>),
        sums_(memory, parts, total.size(), round_up(total.size(), kLanes<double>)) {}

  /// M x Q vectors of zeros, and a few spare rows.
  T* start(Index part) const {
    std::fill_n(vectors_.row(part), vectors_.cols, T{0});
    return vectors_.row(part);
  }
  void finish(Index part) const {
    for (Index i = 0; i < sums_.cols; ++i)
      sums_(part, i) = sum_lanes<T>(load(vectors_.row(part), i));
  }
  void add_to_total(double factor) const {
    for (Index part = 0; part < sums_.rows; ++part) {
      const ConstView sums(sums_.row(part), total_.rows, total_.cols);
      for (Index m = 0; m < total_.rows; ++m) {
        for (Index q = 0; q < total_.cols; ++q) total_(m, q) += factor * sums(m, q);
      }
    }
  }

 private:
  static constexpr Index kSpareRows = 4;
  View total_;
  Scratch<T> vectors_;
  Scratch<double> sums_;
};

}  // namespace gplvm::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
