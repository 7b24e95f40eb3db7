// The back end's building blocks, where whole operations would hide a fault.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "formulas/permutation.hpp"
#include "model/pca.hpp"
#include "model/small_problem.hpp"

namespace gplvm::testing {
namespace {

Buffer<> upload(const Matrix& matrix) {
  Buffer<> buffer(test_context().backend(), matrix.rows, matrix.cols);
  test_context().backend().from_host(buffer.data, matrix.values);
  return buffer;
}

void check_product(Index rows, Index cols, Index depth, int variant, Shortcut shortcut) {
  const bool flip_left = variant & 1;
  const bool flip_right = variant & 2;
  const Write write = variant & 4 ? Write::add : Write::replace;
  Random random(variant);
  Matrix left = flip_left ? draw(random, depth, rows, -1, 1) : draw(random, rows, depth, -1, 1);
  const Matrix right =
      flip_right ? draw(random, cols, depth, -1, 1) : draw(random, depth, cols, -1, 1);
  const Matrix before = draw(random, rows, cols, -1, 1);
  const auto left_at = [&](Index i, Index k) -> double& {
    return flip_left ? left(k, i) : left(i, k);
  };
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < depth; ++k) {
      if (shortcut == (k > i ? Shortcut::left_is_lower : Shortcut::left_is_upper) && k != i)
        left_at(i, k) = 0;
    }
  }

  const Buffer<> a = upload(left), b = upload(right), out = upload(before);
  test_context().backend().multiply({flip_left ? transposed(a) : Operand(a),
                                     flip_right ? transposed(b) : Operand(b), out, write, shortcut,
                                     -2});
  const Matrix got = test_context().backend().to_host(out);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < (shortcut == Shortcut::lower_result ? i + 1 : cols); ++j) {
      double expected = write == Write::add ? before(i, j) : 0;
      for (Index k = 0; k < depth; ++k)
        expected -= 2 * left_at(i, k) * (flip_right ? right(j, k) : right(k, j));
      ASSERT_NEAR(got(i, j), expected, 1e-11)
          << rows << " x " << cols << " x " << depth << ", variant " << variant;
    }
  }
}

TEST(Backend, ProductsOfEveryFormMatchPlainLoops) {
  for (int variant = 0; variant < 8; ++variant) {
    check_product(1, 1, 1, variant, Shortcut::none);
    check_product(401, 13, 131, variant, Shortcut::none);
    check_product(7, 45, 1030, variant, Shortcut::none);
    check_product(141, 270, 141, variant, Shortcut::left_is_lower);
    check_product(141, 9, 141, variant, Shortcut::left_is_upper);
    check_product(53, 53, 777, variant, Shortcut::lower_result);
  }
}

TEST(Backend, AShuffleIsAPermutationThatFollowsItsSeed) {
  Backend& backend = test_context().backend();
  const Buffer<Index> order(backend, 1, 1000);
  const auto shuffled = [&](std::uint64_t seed) {
    backend.shuffle(order.data, order.cols, seed);
    return backend.to_host(order.data, order.cols);
  };
  std::vector<Index> sorted(order.cols);
  std::iota(sorted.begin(), sorted.end(), 0);
  EXPECT_TRUE(std::ranges::is_permutation(shuffled(1), sorted));
  EXPECT_EQ(shuffled(1)[123], Permutation(order.cols, 1)(123));
  EXPECT_NE(shuffled(1), shuffled(2));
}

// One row and inducing inputs at 0 and z give the single pair term exp(-z^2) - offset.
TEST(Backend, TheExponentialKeepsItsStatedError) {
  constexpr Index kCount = 200;
  constexpr double kEps = std::numeric_limits<double>::epsilon();
  Backend& backend = test_context().backend();
  Matrix inducing(kCount, 1);
  for (Index m = 1; m < kCount; ++m)
    inducing(m, 0) = std::ldexp(1 + static_cast<double>(m % 8) / 8, static_cast<int>(m / 8 - 19));
  Matrix weight(1, kRowPadding);
  weight(0, 0) = 1;
  const Buffer<> z = upload(inducing), ones = upload(Matrix(kCount, kRowPadding, 1)),
                 weights = upload(weight);
  for (const double offset : {0, 1}) {
    const Buffer<> sums = upload(Matrix(kCount, kCount));
    backend.run(PairSums<double>{{1, ones, ones, weights.data, z, offset}, sums});
    const Matrix got = backend.to_host(sums);
    for (Index m = 0; m < kCount; ++m) {
      const long double t = inducing(m, 0) * inducing(m, 0);
      const auto expected = static_cast<double>(offset == 1 ? std::expm1(-t) : std::exp(-t));
      // Turning t into a power of two rounds it, which the exponential magnifies t times.
      const double allowed = kEps * (offset == 1 ? 20 : 2 + static_cast<double>(t));
      EXPECT_NEAR(got(m, 0), expected, allowed * std::abs(expected) + 1e-307) << "t = " << t;
    }
  }
}

TEST(Pca, ScoresAreUncorrelatedAndCarryTheLeadingVariances) {
  Backend& backend = test_context().backend();
  const Matrix y = generate_data({.rows = 90, .columns = 40}).y;
  const DataSurvey survey = survey_data(y.view());
  const Observations observations(backend, y.view(), survey,
                                  find_standardization(y.view(), survey, false));
  const PrincipalComponents some = find_principal_components(backend, observations, 3, 0);
  const PrincipalComponents all = find_principal_components(backend, observations, 40, 1);
  EXPECT_NEAR(std::accumulate(all.variances.begin(), all.variances.end(), 0.0), 40, 1e-9);
  for (Index p = 0; p < 3; ++p) {
    for (Index q = 0; q < 3; ++q) {
      double covariance = 0;
      for (Index n = 0; n < y.rows; ++n) covariance += some.scores(n, p) * all.scores(n, q) / 90;
      EXPECT_NEAR(covariance, p == q ? all.variances[p] : 0, 1e-6);
    }
  }
}

}  // namespace
}  // namespace gplvm::testing
