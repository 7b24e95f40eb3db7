// A kernel between all pairs of N inputs, which are a KernelView's inducing inputs.
#pragma once

#include "ops/point_kernel.hpp"

namespace gplvm {

/// A kernel and its inputs, copied to a back end.
class PlacedKernel {
 public:
  PlacedKernel(Backend& backend, const Kernel& kernel, ConstView inputs)
      : form_(kernel.form, inputs.cols),
        inputs_(to_device(backend, inputs)),
        parameters_(to_device(backend, flat_parameters(kernel))) {}

  KernelView view() const { return {&form_, inputs_, parameters_.data}; }

 private:
  KernelForm form_;
  Buffer<> inputs_;
  Buffer<> parameters_;
};

/// N x N. The stride keeps a column out of a single cache set.
struct SquareBuffer : private Buffer<double> {
  SquareBuffer(Backend& backend, Index size) : Buffer(backend, size, round_up(size, 16) + 8) {}
  View view() const { return col_range(0, rows); }
};

/// The lower triangle is visited in blocks of this many rows.
inline Index block_height(const Backend& backend) { return backend.is_host() ? 192 : 1024; }

inline KernelView with_inducing(const KernelView& kernel, ConstView inducing) {
  return {kernel.form, inducing, kernel.parameters};
}

/// Calls visit(chunk, first, count) for chunks of `points`, which are in the back end's memory.
template <class Visit>
void for_each_point_chunk(Backend& backend, const KernelView& kernel, ConstView points,
                          Visit visit) {
  const Index chunk_rows = backend.chunk_rows(std::max(kernel.inducing.rows, 3 * points.cols));
  for_each_chunk(points.rows, chunk_rows, [&](Index first, Index count) {
    visit(PointChunk(backend, kernel, points.row_range(first, count)), first, count);
  });
}

enum class Triangles { lower, both };

/// Evaluates each pair once. With `lower`, the rest of `out` may hold anything.
void kernel_matrix(Backend& backend, const KernelView& kernel, Triangles triangles, View out);

}  // namespace gplvm
