#include "relatives/kernel_matrix.hpp"

namespace gplvm {

void kernel_matrix(Backend& backend, const KernelView& kernel, Triangles triangles, View out) {
  const ConstView inputs = kernel.inducing;
  for_each_chunk(inputs.rows, block_height(backend), [&](Index top, Index height) {
    const KernelView block = with_inducing(kernel, inputs.row_range(top, height));
    const View rows = out.row_range(top, height);
    inducing_covariance(backend, block, rows.col_range(top, height));
    for_each_point_chunk(
        backend, block, inputs.row_range(0, top),
        [&](const PointChunk& chunk, Index first, Index count) {
          backend.copy(chunk.features(), rows.col_range(first, count));
          if (triangles == Triangles::lower) return;
          const View mirrored = out.row_range(first, count).col_range(top, height);
          backend.apply(count, height, Transpose{chunk.features(), mirrored, false});
        });
  });
}

}  // namespace gplvm
