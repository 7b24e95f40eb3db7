#include "ops/point_kernel.hpp"

#include "ops/point_evaluation.hpp"

namespace gplvm {
namespace {

bool is_fused(const KernelView& kernel) {
  return kernel.form->is_plain_rbf() && kernel.form->dims() < kLeastDimsForProducts;
}

/// The diagonal of a square matrix, as a column.
template <class T>
MatrixView<T> diagonal_of(MatrixView<T> square) {
  return {square.data, square.rows, 1, square.stride + 1};
}

template <class Visit>
void for_each_inducing_chunk(const Backend& backend, const KernelView& kernel, Visit visit) {
  const ConstView inducing = kernel.inducing;
  for_each_chunk(
      inducing.rows, backend.chunk_rows(std::max(inducing.rows, 3 * inducing.cols)),
      [&](Index first, Index count) { visit(inducing.row_range(first, count), first, count); });
}

}  // namespace

PointChunk::PointChunk(Backend& backend, const KernelView& kernel, ConstView points)
    : backend_(backend), values_(backend, kernel.inducing.rows + 1, points.rows) {
  const Index size = kernel.inducing.rows;
  const PointTask task{backend, kernel, points, values_.row_range(0, size),
                       values_.row_range(size, 1)};
  evaluation_ = is_fused(kernel)         ? evaluate_plain_rbf(task)
                : kernel.form->windows() ? evaluate_windows(task)
                                         : evaluate_composed(task);
}

PointChunk::~PointChunk() = default;

void PointChunk::slopes(Index q, View out) const { evaluation_->slopes(q, out); }

void PointChunk::slope_variance(Index q, double* out) const {
  evaluation_->slope_variance(q, {out, 1, values_.cols});
}

void PointChunk::backward(ConstView d_features, const double* d_diagonal, View d_points, bool add,
                          KernelGradient& d_kernel) const {
  if (d_points.given() && !add) backend_.fill(d_points, 0);
  evaluation_->backward(d_features, {d_diagonal, 1, values_.cols}, d_points, d_kernel);
}

void inducing_covariance(Backend& backend, const KernelView& kernel, View out) {
  if (kernel.form->windows()) return window_covariance(backend, kernel, out);
  for_each_inducing_chunk(backend, kernel, [&](ConstView points, Index first, Index count) {
    if (is_fused(kernel)) {
      return RbfChunk<double>(backend, Moment::psi1, {points}, as_rbf(kernel, kernel.inducing))
          .features(out.row_range(first, count), Layout::row_major);
    }
    const PointChunk chunk(backend, kernel, points);
    const View columns = out.col_range(first, count);
    backend.copy(chunk.features(), columns);
    backend.copy(ConstView(chunk.diagonal(), count, 1),
                 diagonal_of(columns.row_range(first, count)));
  });
}

void inducing_covariance_vjp(Backend& backend, const KernelView& kernel, ConstView cotangent,
                             KernelGradient& add_to) {
  if (kernel.form->windows()) return window_covariance_vjp(backend, kernel, cotangent, add_to);
  const Index size = kernel.inducing.rows;
  for_each_inducing_chunk(backend, kernel, [&](ConstView points, Index first, Index count) {
    const View d_points = add_to.inducing.row_range(first, count);
    if (is_fused(kernel)) {
      const RbfChunk<double> chunk(backend, Moment::psi1, {points},
                                   as_rbf(kernel, kernel.inducing));
      const Scratch covariance(backend, count, size);
      chunk.features(covariance, Layout::row_major);
      ChunkGradients<double> out{{d_points}, nullptr, add_to, true};
      return chunk.backward({Layout::row_major, covariance, cotangent.row_range(first, count)},
                            out);
    }
    const PointChunk chunk(backend, kernel, points);
    const RowArray d_features(backend, size, count);
    const Scratch d_diagonal(backend, count, 1);
    const View own = diagonal_of(d_features.row_range(first, count));
    backend.copy(cotangent.col_range(first, count), d_features);
    backend.copy(own, d_diagonal);
    backend.fill(own, 0);
    chunk.backward(d_features, d_diagonal.data, d_points, true, add_to);
  });
}

}  // namespace gplvm
