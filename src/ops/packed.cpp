#include "ops/packed.hpp"

namespace gplvm {

void transform_packed(Backend& backend, Operand factor, Shortcut shape, Packing packing,
                      ConstView in, View out, ConstView base) {
  const Index size = factor.rows();
  const double off_diagonal = packing == Packing::values ? 1 : 2;
  for_each_matrix_block(backend, in.rows, size, [&](Index first, Index count) {
    const Unpacked wide(backend, size, count);
    const Unpacked half(backend, size, count);
    backend.apply(wide.cols, size, Unpack{in.row_range(first, count), wide, 1 / off_diagonal});
    backend.multiply({factor, wide, half, Write::replace, shape});
    backend.apply(wide.cols, size, TransposeEach{half, wide});
    backend.multiply({factor, wide, half, Write::replace, shape});
    backend.apply(
        wide.cols, size,
        PackLower{half, out.row_range(first, count), off_diagonal, base.row_range(first, count)});
  });
}

void invert_shifted(Backend& backend, Index size, ConstView in, const double* factors, View out,
                    double* log_determinants) {
  for_each_matrix_block(backend, in.rows, size, [&](Index first, Index count) {
    const Unpacked wide(backend, size, count);
    backend.apply(wide.cols, size, Unpack{in.row_range(first, count), wide, 1, factors + first, 1});
    backend.invert_each(wide, log_determinants + first);
    backend.apply(wide.cols, size, PackLower{wide, out.row_range(first, count)});
  });
}

void add_packed_products(Backend& backend, ConstView cotangents, ConstView values, View out) {
  const Index size = out.rows;
  for_each_matrix_block(backend, values.rows, size, [&](Index first, Index count) {
    const Unpacked left(backend, size, count);
    const Unpacked right(backend, size, count);
    backend.apply(left.cols, size, Unpack{cotangents.row_range(first, count), left, 0.5});
    backend.apply(left.cols, size, Unpack{values.row_range(first, count), right});
    backend.multiply({left, transposed(right), out, Write::add, Shortcut::none, 2});
  });
}

}  // namespace gplvm
