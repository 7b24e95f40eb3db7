// Factorisations at sizes where the CPU halves them, and the leading eigenpairs.
#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "ops/eigenpairs.hpp"
#include "support/environment.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

double row_dot(const Matrix& a, Index i, const Matrix& b, Index j) {
  long double total = 0;
  for (Index k = 0; k < a.cols; ++k) total += static_cast<long double>(a(i, k)) * b(j, k);
  return static_cast<double>(total);
}

// Its condition number is near 1e12.
Matrix smooth_covariance(Index size) {
  Matrix matrix(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      matrix(i, j) = std::exp(-std::pow(i - j, 2) / 5000) + (i == j ? 1e-10 : 0);
    }
  }
  return matrix;
}

TEST(LinearAlgebra, ALargeIllConditionedFactorAndItsInverseLeaveOnlyRounding) {
  Backend& backend = test_context().backend();
  for (const Index size : {129, 531}) {
    const Matrix matrix = smooth_covariance(size);
    const Buffer<> placed = to_device(backend, matrix.view());
    const Buffer<> inverse(backend, size, size);
    backend.cholesky(placed);
    backend.invert_lower(placed, inverse);
    const Matrix l = backend.to_host(placed);
    const Matrix x = backend.to_host(inverse);
    for (Index i = 0; i < size; i += i < size - 8 ? 7 : 1) {
      for (Index j = 0; j < size; ++j) {
        ASSERT_NEAR(row_dot(l, i, l, j), matrix(i, j), 1e-14) << i << ", " << j;
        long double product = 0;
        double magnitude = 0;
        for (Index k = 0; k < size; ++k) {
          product += static_cast<long double>(x(i, k)) * l(k, j);
          magnitude += std::abs(x(i, k) * l(k, j));
        }
        ASSERT_NEAR(static_cast<double>(product), i == j, 1e-14 * magnitude) << i << ", " << j;
      }
    }
  }
}

TEST(LinearAlgebra, ALargeMatrixThatIsNotPositiveDefiniteGivesNan) {
  Backend& backend = test_context().backend();
  Matrix matrix = smooth_covariance(300);
  matrix(290, 290) = 0.5;
  const Buffer<> placed = to_device(backend, std::as_const(matrix).view());
  backend.cholesky(placed);
  EXPECT_TRUE(std::isnan(backend.to_host(placed.data, 1)[0]));
}

/// A reflection of a diagonal matrix has known eigenvalues.
void check_eigenpairs(Index size, Index count, double (*eigenvalue)(Index)) {
  const Matrix axis = Random(1).normal(1, size);
  const double norm = row_dot(axis, 0, axis, 0);
  Matrix root(size, size);
  Matrix matrix(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      root(i, j) = ((i == j) - 2 * axis(0, i) * axis(0, j) / norm) * std::sqrt(eigenvalue(j));
    }
    for (Index j = 0; j <= i; ++j) matrix(i, j) = matrix(j, i) = row_dot(root, i, root, j);
  }
  Backend& backend = test_context().backend();
  const Eigenpairs found =
      leading_eigenpairs(backend, to_device(backend, std::as_const(matrix).view()), {count});
  const double unit = eigenvalue(0);
  for (Index k = 0; k < count; ++k) {
    EXPECT_NEAR(found.values[k], eigenvalue(k), 1e-13 * unit);
    for (Index i = 0; i < size; ++i) {
      ASSERT_NEAR(row_dot(matrix, i, found.vectors, k), eigenvalue(k) * found.vectors(k, i),
                  1e-11 * unit);
    }
    for (Index j = 0; j <= k; ++j) {
      EXPECT_NEAR(row_dot(found.vectors, j, found.vectors, k), j == k, 1e-13);
    }
  }
}

TEST(LinearAlgebra, LeadingEigenpairsOfEveryKindOfSpectrum) {
  for (const Index size : {40, 271}) {
    check_eigenpairs(size, 4, [](Index i) { return 1e30 / static_cast<double>(1 + i); });
    check_eigenpairs(size, 4, [](Index i) { return 1 - 1e-3 * static_cast<double>(i); });
    check_eigenpairs(size, 4, [](Index i) { return std::pow(1e-4, i); });
    check_eigenpairs(size, 4, [](Index i) { return i < 2 ? 1e-30 : 0; });
    check_eigenpairs(size, 4, [](Index) { return 1.0; });
    check_eigenpairs(size, 4, [](Index) { return 0.0; });
  }
  // More than a block holds, and then more copies of one eigenvalue than that.
  check_eigenpairs(350, 40, [](Index i) { return 1 / static_cast<double>(1 + i); });
  check_eigenpairs(350, 40, [](Index i) { return i < 33 ? 1 : std::pow(0.9, i - 32); });
}

}  // namespace
}  // namespace gplvm::testing
