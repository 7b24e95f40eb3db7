#include <cmath>
#include <numeric>
#include <utility>

#include "gplvm/pca.hpp"
#include "model/validation.hpp"
#include "ops/eigenpairs.hpp"
#include "relatives/arguments.hpp"
#include "relatives/kernel_matrix.hpp"

namespace gplvm {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Subtracts the row means and the column means and adds the overall one. Gives the row means.
std::vector<double> center(Backend& backend, View matrix) {
  const Index size = matrix.rows;
  const Buffer<> shifts(backend, 3, size);  // Ones, the shifts, and ones again.
  backend.fill(shifts, 1);
  backend.apply(size, size, RowDots{{}, matrix, {shifts.data, size, size, 0}, shifts.row(1)});
  std::vector<double> means = backend.to_host(shifts.row(1), size);
  for (double& mean : means) mean /= static_cast<double>(size);
  std::vector<double> shift = means;
  const double overall = mean_of(means);
  for (double& value : shift) value = overall / 2 - value;
  backend.from_host(shifts.row(1), shift);
  backend.multiply(
      {transposed(shifts.row_range(0, 2)), shifts.row_range(1, 2), matrix, Write::add});
  return means;
}

}  // namespace

Matrix KernelPca::scores() const {
  validate();
  Matrix result(inputs.rows, eigenvectors.rows);
  for (Index n = 0; n < result.rows; ++n) {
    for (Index k = 0; k < result.cols; ++k) {
      result(n, k) = std::sqrt(eigenvalues[k]) * eigenvectors(k, n);
    }
  }
  return result;
}

void KernelPca::validate() const {
  require_matrix("inputs", inputs);
  require_matrix("eigenvectors", eigenvectors, inputs.rows);
  kernel.validate(inputs.cols);
  require_values("eigenvalues", eigenvalues, eigenvectors.rows, Range::non_negative);
  require_values("mean_kernel", mean_kernel, inputs.rows, Range::finite);
}

KernelPca fit_kernel_pca(Context& context, ConstView data, Index count, const Kernel& kernel) {
  Backend& backend = context.backend();
  require_inputs("data", data);
  require_component_count(count, data.rows);
  const std::vector<double> variances = column_variances(data);
  const double total = std::accumulate(variances.begin(), variances.end(), 0.0);
  if (!std::isfinite(total)) throw InvalidArgument("data are too large: their variance overflows");
  KernelPca pca{completed(kernel, std::vector(data.cols, total > 0 ? std::sqrt(total) : 1))};
  const auto size = static_cast<double>(data.rows);
  require_room(backend, size * size + eigen_workspace(data.rows, count),
               fmt::format("kernel PCA of {} rows", data.rows),
               "fit a sample of the rows and transform the rest, or fit a GPLVM");

  pca.inputs = copy_of(data);
  const SquareBuffer matrix(backend, data.rows);
  kernel_matrix(backend, PlacedKernel(backend, pca.kernel, data).view(), Triangles::both,
                matrix.view());
  pca.mean_kernel = center(backend, matrix.view());
  Eigenpairs found = leading_eigenpairs(backend, matrix.view(), {count});
  // A new row's score is divided by the root of the eigenvalue, so mere rounding must count as 0.
  const double rounding =
      std::max(1e-12 * found.values.front(), 1e-15 * size * std::ranges::max(pca.mean_kernel));
  for (double& value : found.values) value = value > rounding ? value : 0;
  pca.eigenvalues = std::move(found.values);
  pca.eigenvectors = std::move(found.vectors);
  return pca;
}

Matrix transform(Context& context, const KernelPca& pca, ConstView data) {
  Backend& backend = context.backend();
  pca.validate();
  require_inputs("data", data, pca.inputs.cols);
  // Centring the weights centres each new row's kernel values.
  Matrix weights = pca.eigenvectors;
  std::vector<double> offsets;
  for (Index k = 0; k < weights.rows; ++k) {
    const std::span<double> row(&weights(k, 0), static_cast<std::size_t>(weights.cols));
    const double mean = mean_of(row);
    const double factor = pca.eigenvalues[k] > 0 ? 1 / std::sqrt(pca.eigenvalues[k]) : 0;
    for (double& value : row) value = (value - mean) * factor;
    offsets.push_back(std::inner_product(row.begin(), row.end(), pca.mean_kernel.begin(), 0.0));
  }

  const PlacedKernel kernel(backend, pca.kernel, pca.inputs.view());
  const Buffer<> placed_weights = to_device(backend, std::as_const(weights).view());
  Matrix result(data.rows, weights.rows);
  for_each_point_chunk(backend, kernel.view(), to_device(backend, data),
                       [&](const PointChunk& chunk, Index first, Index count) {
                         const Scratch on_device(backend, weights.rows, count);
                         backend.multiply({placed_weights, chunk.features(), on_device});
                         const Matrix sums = backend.to_host(on_device);
                         for (Index n = 0; n < count; ++n) {
                           for (Index k = 0; k < sums.rows; ++k) {
                             result(first + n, k) = sums(k, n) - offsets[k];
                           }
                         }
                       });
  require_finite_result(result);
  return result;
}

}  // namespace gplvm
