#include "gplvm/pca.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "reference/gaussian.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

Matrix rows_far_from_zero(Index rows, Index columns) {
  Matrix y = generate_data({.rows = rows, .columns = columns}).y;
  for (double& value : y.values) value += 1000;
  return y;
}

// The shapes take each way: a whole covariance, one that is iterated on, and passes over the data.
TEST(Pca, ComponentsAreTheLeadingEigenvectorsOfTheCovariance) {
  for (const auto& [rows, columns] : {std::pair{90, 7}, {140, 270}, {30, 200}, {9, 40}}) {
    const Matrix y = rows_far_from_zero(rows, columns);
    const Pca pca = fit_pca(test_context(), y.view(), 3);
    const Pca all = fit_pca(test_context(), y.view(), std::min(rows, columns));
    const Matrix scores = transform(test_context(), pca, y.view());
    EXPECT_NEAR(std::accumulate(all.variances.begin(), all.variances.end(), 0.0),
                pca.total_variance, 1e-11 * pca.total_variance);
    for (Index k = 0; k < 3; ++k) {
      EXPECT_NEAR(pca.variances[k], all.variances[k], 1e-12 * all.variances[0]);
      for (Index d = 0; d < columns; ++d) {
        double image = 0;
        for (Index n = 0; n < rows; ++n) image += (y(n, d) - pca.mean[d]) * scores(n, k) / rows;
        ASSERT_NEAR(image, pca.variances[k] * pca.components(k, d), 1e-10 * pca.variances[0]);
        ASSERT_NEAR(pca.components(k, d), all.components(k, d), 1e-9);
      }
    }
  }
}

TEST(Pca, TheProbabilisticModelIsTheGaussianOfItsLoadings) {
  const Matrix y = rows_far_from_zero(40, 5);
  for (const Index count : {2, 5}) {
    const Pca pca = fit_pca(test_context(), y.view().row_range(0, 30), count);
    const Matrix w = pca.loadings();
    const reference::Gaussian gaussian(5, [&](Index i, Index j) {
      reference::Real total = i == j ? pca.noise_variance() : 0;
      for (Index k = 0; k < count; ++k) total += w(k, i) * w(k, j);
      return total;
    });
    const PpcaPosterior posterior = ppca_posterior(test_context(), pca, y.view());
    for (Index n = 0; n < y.rows; ++n) {
      const auto centred = [&](Index d) { return y(n, d) - pca.mean[d]; };
      EXPECT_NEAR(posterior.log_likelihood[n], static_cast<double>(gaussian.log_density(centred)),
                  1e-9);
      for (Index k = 0; k < count; ++k) {
        const auto loading = [&](Index d) { return w(k, d); };
        EXPECT_NEAR(posterior.mean(n, k), gaussian.inner(loading, centred), 1e-10);
        EXPECT_NEAR(posterior.variance[k], 1 - gaussian.inner(loading, loading), 1e-12);
      }
    }
  }
}

TEST(Pca, KernelPcaWithALinearKernelIsPca) {
  const Matrix y = generate_data({.rows = 290, .columns = 4}).y;
  const auto training = y.view().row_range(0, 271);
  const Pca pca = fit_pca(test_context(), training, 4);
  const KernelPca kernel_pca = fit_kernel_pca(test_context(), training, 5, {"linear", {1}, {1}});
  const Matrix expected = transform(test_context(), pca, y.view());
  const Matrix found = transform(test_context(), kernel_pca, y.view());
  EXPECT_EQ(kernel_pca.eigenvalues[4], 0);
  for (Index n = 0; n < y.rows; ++n) {
    for (Index k = 0; k < 4; ++k) {
      const double sign = std::copysign(1, found(0, k) * expected(0, k));
      ASSERT_NEAR(found(n, k), sign * expected(n, k), 1e-9);
    }
    EXPECT_EQ(found(n, 4), 0);
  }
}

TEST(Pca, KernelPcaTransformsItsTrainingRowsToTheirScores) {
  const Matrix y = generate_data({.rows = 271, .columns = 4}).y;
  const KernelPca pca = fit_kernel_pca(test_context(), y.view(), 3, {"matern32 + rq(1-2) + bias"});
  const Matrix scores = pca.scores();
  const Matrix found = transform(test_context(), pca, y.view());
  for (Index i = 0; i < scores.view().size(); ++i) {
    ASSERT_NEAR(found.values[i], scores.values[i], 1e-9);
  }
}

TEST(Pca, ConstantDataGiveZeroScores) {
  const Matrix y(6, 3, 0.1);
  const Pca pca = fit_pca(test_context(), y.view(), 2);
  EXPECT_EQ(transform(test_context(), pca, y.view()), Matrix(6, 2));
  EXPECT_EQ(fit_kernel_pca(test_context(), y.view(), 2).scores(), Matrix(6, 2));
  EXPECT_TRUE(refuses([&] { ppca_posterior(test_context(), pca, y.view()); }, "alike"));
}

TEST(Pca, BadArgumentsAreRefused) {
  Matrix y = Random(1).normal(5, 3);
  Context& context = test_context();
  const Pca pca = fit_pca(context, y.view(), 2);
  EXPECT_TRUE(refuses([&] { fit_pca(context, y.view(), 4); }, "components"));
  EXPECT_TRUE(refuses([&] { fit_kernel_pca(context, y.view(), 0); }, "components"));
  EXPECT_TRUE(refuses([&] { transform(context, pca, y.view().col_range(0, 2)); }, "columns"));
  const Matrix tall(3'000'000, 1);
  EXPECT_TRUE(refuses([&] { fit_kernel_pca(context, tall.view(), 2); }, "GB"));
  y(3, 1) = std::nan("");
  EXPECT_TRUE(refuses([&] { fit_pca(context, y.view(), 2); }, "holes"));
  EXPECT_TRUE(refuses([&] { fit_kernel_pca(context, y.view(), 2); }, "data"));
}

}  // namespace
}  // namespace gplvm::testing
