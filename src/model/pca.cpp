#include "model/pca.hpp"

#include <numeric>
#include <utility>

#include "model/tile_values.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {
namespace {

constexpr Index kPassesForAStart = 5;
constexpr Index kMostColumnsForCovariance = 4096;

/// Calls visit(first, entries, y) for each chunk of rows.
template <class Visit>
void for_each_tile(Backend& backend, const Observations& observations, Index width, Visit visit) {
  // A tile is read twice, so even a very wide one should stay in a CPU's cache.
  const bool very_wide =
      backend.is_host() && observations.chunk_width() > kMostColumnsForCovariance;
  const Index chunk_rows =
      very_wide ? 48 : backend.chunk_rows(std::max(width, observations.chunk_width()));
  const TileReader reader(observations, chunk_rows);
  for_each_chunk(observations.rows(), chunk_rows, [&](Index first, Index count) {
    const Tile tile = reader.read({first, count});
    visit(first, tile.entries, ComparableValues(tile).view);
  });
}

void find_row_squares(Backend& backend, ConstView y, double* on_host) {
  const Scratch squares(backend, 1, y.rows);
  backend.apply(y.rows, y.cols, RowDots{{}, y, y, squares.data});
  backend.download(on_host, squares.data, y.rows * sizeof(double));
}

Eigenpairs through_covariance(Backend& backend, const Observations& observations,
                              const EigenRequest& request, double* trace) {
  const Index columns = observations.columns();
  const Buffer<> lower(backend, columns, columns);
  const Buffer<> covariance(backend, columns, columns);
  backend.fill(lower, 0);
  for_each_tile(backend, observations, 1, [&](Index, const Entries&, ConstView y) {
    backend.multiply({transposed(y), y, lower, Write::add, Shortcut::lower_result});
  });
  backend.copy(lower, covariance, Part::mirrored_lower);
  observations.shard().sum(backend, covariance);
  if (trace) {
    backend.copy(View(covariance.data, columns, 1, columns + 1), View(lower.data, columns, 1));
    const std::vector<double> diagonal = backend.to_host(lower.data, columns);
    *trace = std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
  }
  return leading_eigenpairs(backend, covariance, request);
}

/// images += y^T y directions
void add_images(const Entries& entries, ConstView y, ConstView directions, View images) {
  Backend& backend = entries.backend();
  if (entries.is_sparse()) {
    const RowArray scores(backend, directions.cols, entries.rows());
    entries.to_rows(directions, y, scores);
    return entries.add_to_columns(scores, y, images);
  }
  // As the left operand a wide tile is streamed and not repacked, which nearly halves the time.
  const Scratch scores(backend, y.rows, directions.cols);
  backend.multiply({y, directions, scores});
  backend.multiply({transposed(y), scores, images, Write::add});
}

Eigenpairs through_passes(Backend& backend, const Observations& observations,
                          const EigenRequest& request, double* trace) {
  const Shard& shard = observations.shard();
  const auto multiply = [&](View directions, View images) {
    shard.follow_leader(backend, directions);
    backend.fill(images, 0);
    for_each_tile(backend, observations, directions.cols,
                  [&](Index, const Entries& entries, ConstView y) {
                    add_images(entries, y, directions, images);
                  });
    shard.sum(backend, images);
  };
  if (trace) {
    std::vector<double> squares(observations.rows());
    for_each_tile(backend, observations, 1, [&](Index first, const Entries&, ConstView y) {
      find_row_squares(backend, y, &squares[first]);
    });
    *trace = shard.total(std::accumulate(squares.begin(), squares.end(), 0.0));
  }
  return leading_eigenpairs(backend, observations.columns(), multiply, request);
}

}  // namespace

Eigenpairs find_principal_axes(Backend& backend, const Observations& observations,
                               const EigenRequest& request, double* squares) {
  // Per entry, the covariance costs D / 2 multiply-adds. A pass costs two for each direction, and
  // about as much again to read the entry.
  const Index columns = observations.columns();
  const Shard& shard = observations.shard();
  const bool covariance = !observations.survey().sparse &&
                          columns <= std::min(kMostColumnsForCovariance, 2 * shard.all_rows()) &&
                          columns / 2 <= 4 * eigen_columns(request);
  Eigenpairs axes =
      (covariance ? through_covariance : through_passes)(backend, observations, request, squares);
  const auto rows = static_cast<double>(shard.all_rows());
  for (double& value : axes.values) value /= rows;
  if (squares) *squares /= rows;
  shard.follow_leader(axes.values);
  shard.follow_leader(axes.vectors.values);
  return axes;
}

Matrix find_scores(Backend& backend, const Observations& observations, const Matrix& axes,
                   std::vector<double>* squares) {
  const Buffer<> directions(backend, axes.cols, axes.rows);
  backend.apply(axes.cols, axes.rows,
                Transpose{to_device(backend, axes.view()), directions, false});
  Matrix result(observations.rows(), axes.rows);
  if (squares) squares->resize(result.rows);
  for_each_tile(backend, observations, axes.rows,
                [&](Index first, const Entries& entries, ConstView y) {
                  const RowArray scores(backend, axes.rows, entries.rows());
                  const Scratch by_row(backend, scores.cols, scores.rows);
                  entries.to_rows(directions, y, scores);
                  backend.apply(by_row.rows, by_row.cols, Transpose{scores, by_row, false});
                  backend.download(&result(first, 0), by_row.data, by_row.size() * sizeof(double));
                  if (squares) find_row_squares(backend, y, &(*squares)[first]);
                });
  return result;
}

PrincipalComponents find_principal_components(Backend& backend, const Observations& observations,
                                              Index count, std::uint64_t seed) {
  Eigenpairs axes = find_principal_axes(
      backend, observations, {std::min(count, observations.columns()), kPassesForAStart, seed});
  Matrix scores = find_scores(backend, observations, axes.vectors);
  return {std::move(axes.values), std::move(scores), std::move(axes.vectors)};
}

}  // namespace gplvm
