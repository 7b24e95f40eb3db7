// Matrix products. They are on the hot path, and a system BLAS that does not know the processor
// runs them at half speed; most are also too small for its packing and threading to pay.
#include <cmath>

#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/multiply.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kPanelWidth = kBlockWidth * kLanes<double>;
constexpr Index kPanelDepth = 128;  // A packed panel fits the first cache,
constexpr Index kSlabHeight = 384;  // and a slab of the left operand the second.

struct Region {
  Span rows;
  Span cols;
  Span depth;
};

void pack_panel(const Operand& right, Span depth, Span cols, double* panel) {
  const ConstView source = right.view;
  if (right.transposed) {
    for (Index k = 0; cols.size() % kLanes<double> != 0 && k < depth.size(); ++k) {
      store(splat(0.0), panel + k * kPanelWidth, cols.size() / kLanes<double>);
    }
    transpose<double>({&source(cols.begin, depth.begin), cols.size(), depth.size(), source.stride},
                      panel, kPanelWidth);
    return;
  }
  for (Index k = depth.begin; k < depth.end; ++k, panel += kPanelWidth) {
    GPLVM_UNROLL
    for (int v = 0; v < kBlockWidth; ++v) {
      const Index col = cols.begin + v * kLanes<double>;
      if (col < cols.end) store(load_first(&source(k, col), cols.end - col), panel, v);
    }
  }
}

template <int Height, int Width>
HWY_NOINLINE void multiply_into(const Product& product, Index row, Span cols, Span depth,
                                const double* panel, bool add) {
  const ConstView left = product.left.view;
  const Index row_step = product.left.transposed ? 1 : left.stride;
  const Index depth_step = product.left.transposed ? left.stride : 1;
  Vec<double> sums[Height][Width];
  clear_block<double>(sums);
  multiply_block<double>(depth.size(), left.data + row * row_step + depth.begin * depth_step,
                         row_step, depth_step, panel, kPanelWidth, sums);

  const Vec<double> factor = splat(product.factor);
  const Index tail = cols.size() - (Width - 1) * kLanes<double>;
  const View target = product.out;
  GPLVM_UNROLL
  for (int i = 0; i < Height; ++i) {
    double* out = &target(row + i, cols.begin);
    GPLVM_UNROLL
    for (int v = 0; v < Width; ++v, out += kLanes<double>) {
      const Index count = v < Width - 1 ? kLanes<double> : tail;
      store_first(hn::MulAdd(factor, sums[i][v], add ? load_first(out, count) : splat(0.0)), out,
                  count);
    }
  }
}

/// One packed panel of the right operand against some rows of the left.
void multiply_panel(const Product& product, const Region& region, const double* panel, bool add) {
  for (Index row = region.rows.begin; row < region.rows.end; row += kBlockHeight) {
    const Index row_end = std::min(row + kBlockHeight, region.rows.end);
    Span depth = region.depth;
    Span cols = region.cols;
    if (product.shortcut == Shortcut::left_is_lower) {
      depth.end = std::clamp(row_end, depth.begin, depth.end);
    } else if (product.shortcut == Shortcut::left_is_upper) {
      depth.begin = std::clamp(row / product.stair_height, depth.begin, depth.end);
    } else if (product.shortcut == Shortcut::lower_result) {
      cols.end = std::min(cols.end, round_up(row_end, kLanes<double>));
    }
    if (cols.size() <= 0 || (add && depth.size() == 0)) continue;
    const double* start = panel + (depth.begin - region.depth.begin) * kPanelWidth;
    with_constant<kBlockHeight>(row_end - row, [&](auto height) HWY_ATTR {
      with_constant<kBlockWidth>(divide_up(cols.size(), kLanes<double>), [&](auto width) HWY_ATTR {
        multiply_into<decltype(height)::value, width>(product, row, cols, depth, start, add);
      });
    });
  }
}

/// Whether the shortcut leaves a panel nothing to do. The first layer may have zeros to write.
bool is_skipped(const Product& product, const Region& region, Index layer) {
  if (product.shortcut == Shortcut::lower_result) return region.cols.begin >= region.rows.end;
  if (layer == 0) return false;
  if (product.shortcut == Shortcut::left_is_lower) return region.depth.begin >= region.rows.end;
  return product.shortcut == Shortcut::left_is_upper &&
         region.depth.end <= region.rows.begin / product.stair_height;
}

/// Rows of a lower triangle, shared so that the parts have equal areas.
Span share_triangle(Index rows, Index part, Index parts) {
  const auto cut = [&](Index before) {
    const double fraction = std::sqrt(static_cast<double>(before) / static_cast<double>(parts));
    return std::min(rows,
                    round_up(std::lround(fraction * static_cast<double>(rows)), kBlockHeight));
  };
  return {cut(part), cut(part + 1)};
}

void multiply_region(const Product& product, const Region& region) {
  HWY_ALIGN double panel[kPanelDepth * kPanelWidth];
  const Index layers = std::max<Index>(1, divide_up(region.depth.size(), kPanelDepth));
  for (Index row = region.rows.begin; row < region.rows.end; row += kSlabHeight) {
    const Span rows{row, std::min(row + kSlabHeight, region.rows.end)};
    for (Index layer = 0; layer < layers; ++layer) {
      const Span offsets = share(region.depth.size(), layer, layers, kLanes<double>);
      const Span depth{region.depth.begin + offsets.begin, region.depth.begin + offsets.end};
      for (Index col = region.cols.begin; col < region.cols.end; col += kPanelWidth) {
        const Span cols{col, std::min(col + kPanelWidth, region.cols.end)};
        if (is_skipped(product, {rows, cols, depth}, layer)) continue;
        pack_panel(product.right, depth, cols, panel);
        multiply_panel(product, {rows, cols, depth}, panel,
                       product.write == Write::add || layer > 0);
      }
    }
  }
}

/// For sums over many rows: each thread keeps the rows that it made, and the results are added.
void multiply_split_by_depth(const Team& team, const Product& product, Index parts) {
  const View out = product.out;
  const Scratch partials(team.memory, (parts - 1) * out.rows, out.cols);
  team.run(parts, [&](Index part) HWY_ATTR {
    Product own = product;
    if (part > 0) {
      own.out = partials.row_range((part - 1) * out.rows, out.rows);
      own.write = Write::replace;
    }
    multiply_region(
        own, {{0, out.rows}, {0, out.cols}, share(product.left.cols(), part, parts, kPanelWidth)});
  });
  const Index adders = team.parts_for(out.rows, partials.size() / 2);
  team.run(adders, [&](Index adder) HWY_ATTR {
    const Span rows = share(out.rows, adder, adders);
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index width = product.shortcut == Shortcut::lower_result ? i + 1 : out.cols;
      for (Index row = i; row < partials.rows; row += out.rows) {
        for (Index j = 0; j < width; ++j) out(i, j) += partials(row, j);
      }
    }
  });
}

}  // namespace

void multiply(const Team& team, const Product& product) {
  const Index rows = product.out.rows;
  const Index cols = product.out.cols;
  const Index depth = product.left.cols();
  const Index parts = team.parts_for(divide_up(std::max({rows, cols, depth}), kPanelWidth),
                                     rows * round_up(cols, kLanes<double>) * depth / 16);
  if (parts > 1 && depth >= 2 * std::max(rows, cols)) {
    return multiply_split_by_depth(team, product, parts);
  }
  team.run(parts, [&](Index part) HWY_ATTR {
    Region region{{0, rows}, {0, cols}, {0, depth}};
    if (product.shortcut == Shortcut::lower_result) {
      region.rows = share_triangle(rows, part, parts);
    } else if (cols >= std::min(rows, parts * kTileRows<double>)) {
      // Columns are mostly rows of the data, which should stay with the thread that made them.
      region.cols = share(cols, part, parts, kLanes<double>);
    } else {
      region.rows = share(rows, part, parts, kBlockHeight);
    }
    multiply_region(product, region);
  });
}

void transpose_matrix(const Team& team, ConstView in, View out) {
  constexpr Index kSide = 64;  // Both sides of a tile stay within reach of the TLB.
  const Index parts = team.parts_for(divide_up(in.rows, kSide), in.size());
  team.run(parts, [&](Index part) HWY_ATTR {
    const Span rows = share(in.rows, part, parts, kSide);
    for (Index i = rows.begin; i < rows.end; i += kSide) {
      for (Index j = 0; j < in.cols; j += kSide) {
        transpose<double>(
            {&in(i, j), std::min(kSide, rows.end - i), std::min(kSide, in.cols - j), in.stride},
            &out(j, i), out.stride);
      }
    }
  });
}

}  // namespace gplvm::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gplvm::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(transpose_matrix);

void transpose_matrix(const Team& team, ConstView in, View out) {
  HWY_DYNAMIC_DISPATCH(transpose_matrix)(team, in, out);
}

void multiply(const Team& team, const Product& product) {
  HWY_DYNAMIC_DISPATCH(multiply)(team, product);
}

}  // namespace gplvm::cpu
#endif
