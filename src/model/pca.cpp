#include "model/pca.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "model/tile_values.hpp"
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

/// Calls visit(first, entries, y, scores) for each chunk of rows, with the scores feature-major.
/// `directions` is D x components.
template <class Visit>
void project_rows(Backend& backend, const Observations& observations, ConstView directions,
                  Visit visit) {
  const Index chunk_rows =
      backend.chunk_rows(std::max(directions.cols, observations.chunk_width()));
  const TileReader reader(observations, chunk_rows);
  for_each_chunk(observations.rows(), chunk_rows, [&](Index first, Index count) {
    const Tile tile = reader.read({first, count});
    const RowArray scores(backend, directions.cols, count);
    const ComparableValues y(tile);
    tile.entries.to_rows(directions, y.view, scores);
    visit(first, tile.entries, y.view, scores);
  });
}

void transpose(Backend& backend, ConstView in, View out) {
  backend.apply(out.rows, out.cols, Transpose{in, out, false});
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
  const Scratch images(backend, width, columns);  // directions * Y^T Y
  const Scratch by_column(backend, columns, width);
  const Scratch images_by_column(backend, columns, width);
  for (int pass = 0; pass < (width == columns ? 1 : kIterations); ++pass) {
    orthonormalize_rows(basis.view());
    backend.from_host(directions.data, basis.values);
    transpose(backend, directions, by_column);
    backend.fill(images_by_column, 0);
    project_rows(backend, observations, by_column,
                 [&](Index, const Entries& entries, ConstView y, View scores) {
                   entries.add_to_columns(scores, y, images_by_column);
                 });
    observations.shard().sum(backend, images_by_column);
    transpose(backend, images_by_column, images);
    basis = backend.to_host(images);
  }

  // Diagonalise the covariance within the subspace. Negated, the largest variance comes first.
  const Scratch rotation(backend, width, width);
  const Scratch eigenvalues(backend, 1, width);
  backend.multiply({images, transposed(directions), rotation, Write::replace, Shortcut::none,
                    -1 / static_cast<double>(observations.shard().all_rows())});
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
  observations.shard().follow_leader(basis.values);
  backend.from_host(components.data, basis.values);

  PrincipalComponents result{backend.to_host(eigenvalues.data, count),
                             Matrix(observations.rows(), count), basis};
  for (double& variance : result.variances) variance = std::max(-variance, 0.0);
  observations.shard().follow_leader(result.variances);
  transpose(backend, components, by_column.col_range(0, count));
  project_rows(backend, observations, by_column.col_range(0, count),
               [&](Index first, const Entries&, ConstView, View scores) {
                 const Scratch by_row(backend, scores.cols, count);
                 transpose(backend, scores, by_row);
                 backend.download(&result.scores(first, 0), by_row.data,
                                  by_row.size() * sizeof(double));
               });
  return result;
}

}  // namespace gplvm
