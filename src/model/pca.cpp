#include "model/pca.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "ops/rbf_chunk.hpp"

namespace gplvm {
namespace {

constexpr Index kSpareDirections = 10;
constexpr int kIterations = 6;

/// Gram-Schmidt, twice for stability. A row that depends on those before becomes zero.
void orthonormalize_rows(View rows) {
  const auto dot = [&](Index i, Index j) {
    return std::inner_product(rows.row(i), rows.row(i) + rows.cols, rows.row(j), 0.0);
  };
  for (Index i = 0; i < rows.rows; ++i) {
    const double before = dot(i, i);
    for (Index pass = 0; pass < 2 * i; ++pass) {
      const double overlap = dot(i, pass % i);
      for (Index d = 0; d < rows.cols; ++d) rows(i, d) -= overlap * rows(pass % i, d);
    }
    const double after = dot(i, i);
    const double factor = after > 1e-24 * before ? 1 / std::sqrt(after) : 0;
    for (Index d = 0; d < rows.cols; ++d) rows(i, d) *= factor;
  }
}

/// Calls visit(first, y, y * directions^T) for each chunk of rows.
template <class Visit>
void project_rows(Backend& backend, const Observations& observations, ConstView directions,
                  Visit visit) {
  for_each_chunk(observations.rows(), backend.chunk_rows(directions.cols),
                 [&](Index first, Index count) {
                   const Scratch y(backend, count, directions.cols);
                   const Scratch scores(backend, count, directions.rows);
                   observations.read({first, count}, y);
                   backend.multiply({y, transposed(directions), scores});
                   visit(first, y, scores);
                 });
}

}  // namespace

PrincipalComponents find_principal_components(Backend& backend, const Observations& observations,
                                              Index count, std::uint64_t seed) {
  const Index columns = observations.columns();
  const Index width = std::min(columns, count + kSpareDirections);
  count = std::min(count, columns);

  Matrix basis(width, columns);
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  for (double& value : basis.values) value = normal(random);

  const Scratch directions(backend, width, columns);
  const Scratch images(backend, width, columns);  // directions * covariance
  for (int pass = 0; pass < (width == columns ? 1 : kIterations); ++pass) {
    orthonormalize_rows(basis.view());
    backend.from_host(directions.data, basis.values);
    backend.fill(images, 0);
    project_rows(backend, observations, directions, [&](Index, View y, View scores) {
      backend.multiply({transposed(scores), y, images, Write::add, Shortcut::none,
                        1 / static_cast<double>(observations.rows())});
    });
    basis = backend.to_host(images);
  }

  // Diagonalise the covariance within the subspace. Negated, the largest variance comes first.
  const Scratch rotation(backend, width, width);
  const Scratch eigenvalues(backend, 1, width);
  backend.multiply({images, transposed(directions), rotation, Write::replace, Shortcut::none, -1});
  backend.eigen(rotation, eigenvalues.data);
  const View components = images.row_range(0, count);
  backend.multiply({rotation.row_range(0, count), directions, components});

  // An eigenvector's sign is arbitrary; fixing it gives every device the same start.
  basis = backend.to_host(components);
  for (Index q = 0; q < count; ++q) {
    const std::span<double> row(basis.view().row(q), static_cast<std::size_t>(columns));
    if (std::ranges::max(row) < -std::ranges::min(row)) {
      for (double& value : row) value = -value;
    }
  }
  backend.from_host(components.data, basis.values);

  PrincipalComponents result{backend.to_host(eigenvalues.data, count),
                             Matrix(observations.rows(), count)};
  for (double& variance : result.variances) variance = std::max(-variance, 0.0);
  project_rows(backend, observations, components, [&](Index first, View, View scores) {
    backend.download(&result.scores(first, 0), scores.data, scores.size() * sizeof(double));
  });
  return result;
}

}  // namespace gplvm
