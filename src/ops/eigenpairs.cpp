#include "ops/eigenpairs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "gplvm/error.hpp"

namespace gplvm {
namespace {

// A narrow block needs fewer columns in all, and a wide one fewer passes over the matrix. For 100
// of 784 eigenpairs, 8 columns took 384 in all and 24 took 744.
constexpr Index kWidestBlock = 24;
constexpr Index kWidestBlockInCache = 8;
constexpr Index kLargestInCache = 1024;
constexpr Index kAnyWidth = std::numeric_limits<Index>::max();
constexpr Index kLargestSolvedWhole = 256;
constexpr Index kMostPasses = 20000;

/// The columns that a product takes, and the most that the basis holds.
struct Shape {
  explicit Shape(Index count, Index widest = kAnyWidth)
      : width(std::min(round_up(count + 4, 8), widest)),
        capacity(std::max(6 * width, round_up(5 * count, width))) {}
  bool suits(Index size) const { return size >= capacity + 2 * width; }

  Index width;
  Index capacity;
};

/// Replaces a symmetric matrix, of which the lower triangle is read, by its eigenvectors, as rows,
/// and gives their descending values.
std::vector<double> diagonalize(Backend& backend, View matrix) {
  const Scratch eigenvalues(backend, 1, matrix.rows);
  backend.copy(matrix, matrix, Part::lower, -1);
  backend.eigen(matrix, eigenvalues.data);
  std::vector<double> values = backend.to_host(eigenvalues.data, matrix.rows);
  if (!std::isfinite(values.front())) {
    throw NumericalError("the eigenvalues are not finite: the input is too large");
  }
  for (double& value : values) value = std::max(-value, 0.0);
  return values;
}

/// An eigenvector's sign is arbitrary; fixing it gives every device the same result.
Eigenpairs finish(std::vector<double> values, Matrix vectors) {
  values.resize(vectors.rows);
  for (Index i = 0; i < vectors.rows; ++i) {
    const std::span<double> row(&vectors(i, 0), static_cast<std::size_t>(vectors.cols));
    if (std::ranges::max(row) >= -std::ranges::min(row)) continue;
    for (double& value : row) value = -value;
  }
  return {std::move(values), std::move(vectors)};
}

Eigenpairs solve_whole(Backend& backend, View matrix, Index count) {
  std::vector<double> values = diagonalize(backend, matrix);
  const Scratch vectors(backend, count, matrix.cols);
  backend.copy(matrix.row_range(0, count), vectors);
  return finish(std::move(values), backend.to_host(vectors));
}

/// Block Lanczos with full reorthogonalisation and thick restarts. The basis and the matrix times
/// it are held as columns, so residuals are computed and not estimated.
class Lanczos {
 public:
  Lanczos(Backend& backend, Index size, const Shape& shape, std::uint64_t seed)
      : backend_(backend),
        key_(scramble(seed)),
        basis_(backend, size, shape.capacity),
        images_(backend, size, shape.capacity),
        rotation_(backend, shape.capacity, shape.capacity),
        block_(backend, size, shape.width),
        image_(backend, size, shape.width) {
    backend.fill(image_, 0);
  }

  Index used() const { return used_; }
  bool full() const { return used_ == basis_.cols; }

  /// A full basis must have been through find_best.
  void grow(const SymmetricMap& map) {
    choose_block();
    if (full()) restart();
    map(block_, image_);
    backend_.copy(block_, basis_.col_range(used_, block_.cols));
    backend_.copy(image_, images_.col_range(used_, block_.cols));
    used_ += block_.cols;
  }

  /// Finds the best approximations within the basis, and says whether they have converged.
  bool find_best(Index count) {
    backend_.multiply({transposed(in_use(images_)), in_use(basis_), rotation(used_), Write::replace,
                       Shortcut::lower_result});
    values_ = diagonalize(backend_, rotation(used_));
    const Scratch residuals(backend_, basis_.rows, count);
    const Scratch squares(backend_, 1, count);
    backend_.multiply({in_use(basis_), transposed(rotation(count)), residuals});
    const double unit = values_.front() > 0 ? 1 / values_.front() : 1;
    std::vector<double> relative = values_;
    for (double& value : relative) value *= unit;
    scale_columns(residuals, relative, residuals);
    backend_.multiply({in_use(images_), transposed(rotation(count)), residuals, Write::add,
                       Shortcut::none, -unit});
    backend_.fill(squares, 0);
    backend_.apply(basis_.rows, count, AddColumnDots{{}, residuals, residuals, squares.data});
    return std::ranges::equal(backend_.to_host(squares.data, count),
                              std::span(relative).first(count), [](double square, double value) {
                                return std::sqrt(square) <= std::max(1e-11 * value, 1e-13);
                              });
  }

  Eigenpairs best(Index count) const {
    const Scratch vectors(backend_, count, basis_.rows);
    backend_.multiply({rotation(count), transposed(in_use(basis_)), vectors});
    return finish(values_, backend_.to_host(vectors));
  }

 private:
  View in_use(View array) const { return array.col_range(0, used_); }
  View rotation(Index count) const { return in_use(rotation_.row_range(0, count)); }

  void scale_columns(ConstView in, const std::vector<double>& factors, View out) const {
    const Scratch on_device(backend_, 1, std::ssize(factors));
    backend_.from_host(on_device.data, factors);
    backend_.apply(out.rows, out.cols, ScaleColumns{in, on_device.data, out});
  }

  // The last image, made orthonormal to the basis. Noise at the level of rounding supplies the
  // directions that it lacks, as it lacks all at the start.
  void choose_block() {
    constexpr double kNoise = 1e-15;
    constexpr int kMostRounds = 8;
    const Index width = block_.cols;
    const Scratch gram(backend_, width, width);
    const ConstView flat(image_.data, 1, image_.size());
    backend_.apply(1, flat.cols, RowDots{{}, flat, flat, gram.data});
    const double norm = std::sqrt(backend_.to_host(gram.data, 1)[0] / static_cast<double>(width));
    std::vector<double> noise(block_.size());
    for (double& value : noise) value = 0x1p-52 * static_cast<double>(scramble(++key_) >> 11) - 1;
    backend_.from_host(block_.data, noise);
    backend_.apply(
        block_.rows, width,
        Combine{norm > 0 ? 1 / norm : 0, image_, kNoise / std::sqrt(block_.rows), block_, block_});

    const Scratch overlaps(backend_, used_, width);
    for (int round = 0; round < kMostRounds; ++round) {
      if (used_ > 0) {
        backend_.multiply({transposed(in_use(basis_)), block_, overlaps});
        backend_.multiply({in_use(basis_), overlaps, block_, Write::add, Shortcut::none, -1});
      }
      backend_.multiply({transposed(block_), block_, gram});
      std::vector<double> factors = diagonalize(backend_, gram);
      const bool settled = round > 0 && factors.back() > 0.5;
      const double least = 1e-15 * factors.front();
      for (double& factor : factors) factor = 1 / std::sqrt(std::max(factor, least));
      backend_.multiply({block_, transposed(gram), image_});
      scale_columns(image_, factors, block_);
      if (settled) return;
    }
  }

  void restart() {
    const Scratch kept(backend_, basis_.rows, round_up(basis_.cols / 2, block_.cols));
    for (const View array : {View(basis_), View(images_)}) {
      backend_.multiply({array, transposed(rotation(kept.cols)), kept});
      backend_.copy(kept, array.col_range(0, kept.cols));
    }
    used_ = kept.cols;
  }

  Backend& backend_;
  std::uint64_t key_;
  Buffer<> basis_;
  Buffer<> images_;
  Buffer<> rotation_;
  Buffer<> block_;
  Buffer<> image_;
  std::vector<double> values_;
  Index used_ = 0;
};

Eigenpairs solve(Backend& backend, Index size, const SymmetricMap& map, const EigenRequest& request,
                 const Shape& shape) {
  if (!shape.suits(size)) {
    const Buffer<> identity(backend, size, size);
    const Buffer<> matrix(backend, size, size);
    backend.fill(identity, 0);
    backend.fill(View(identity.data, size, 1, size + 1), 1);
    map(identity, matrix);
    return solve_whole(backend, matrix, request.count);
  }
  Lanczos lanczos(backend, size, shape, request.seed);
  Index next_look = 3 * request.count;
  for (Index pass = 1; pass <= kMostPasses; ++pass) {
    lanczos.grow(map);
    const bool last = pass == request.passes;
    if (!last && !lanczos.full() && (request.passes > 0 || lanczos.used() < next_look)) continue;
    const bool converged = lanczos.find_best(request.count);
    if (request.passes > 0 ? last : converged) return lanczos.best(request.count);
    next_look = lanczos.used() + lanczos.used() / 4;
  }
  throw NumericalError("the leading eigenvectors did not converge");
}

/// A block finds at most as many copies of an eigenvalue as it has columns.
bool may_lack_copies(const std::vector<double>& values, Index width) {
  const double resolution = 1e-9 * values.front();
  for (Index i = 0; i + width < std::ssize(values); ++i) {
    if (values[i] - values[i + width - 1] < resolution && values[i] - values.back() > resolution) {
      return true;
    }
  }
  return false;
}

Eigenpairs solve_checked(Backend& backend, Index size, const SymmetricMap& map,
                         const EigenRequest& request, const Shape& shape) {
  Eigenpairs found = solve(backend, size, map, request, shape);
  if (!shape.suits(size) || !may_lack_copies(found.values, shape.width)) return found;
  return solve(backend, size, map, request, Shape(request.count));
}

}  // namespace

Index eigen_columns(const EigenRequest& request) {
  return request.passes > 0 ? request.passes * Shape(request.count).width : 4 * request.count + 200;
}

double eigen_workspace(Index size, Index count) {
  const Shape shape(count);
  return static_cast<double>(size) * 5 * static_cast<double>(std::min(size, shape.capacity));
}

Eigenpairs leading_eigenpairs(Backend& backend, Index size, const SymmetricMap& map,
                              const EigenRequest& request) {
  return solve_checked(backend, size, map, request,
                       Shape(request.count, request.passes > 0 ? kAnyWidth : kWidestBlock));
}

Eigenpairs leading_eigenpairs(Backend& backend, View matrix, const EigenRequest& request) {
  const Shape shape(request.count,
                    matrix.rows <= kLargestInCache ? kWidestBlockInCache : kWidestBlock);
  if (matrix.rows <= kLargestSolvedWhole || !shape.suits(matrix.rows)) {
    return solve_whole(backend, matrix, request.count);
  }
  return solve_checked(
      backend, matrix.rows,
      [&](View in, View out) {
        backend.multiply({matrix, in, out});
      },
      {request.count, 0, request.seed}, shape);
}

}  // namespace gplvm
