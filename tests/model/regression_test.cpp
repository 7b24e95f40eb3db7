// Regression's two kinds of fit, and the exact GPLVM.
#include "gplvm/regression.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "gplvm/pca.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

/// Two outputs that depend only on the first input, which is in units far from 1.
struct Curves {
  explicit Curves(Index rows) : x(Random(1).normal(rows, 2)), y(Random(2).normal(rows, 2)) {
    for (Index n = 0; n < rows; ++n) {
      for (Index d = 0; d < 2; ++d) y(n, d) = value(x(n, 0), d) + 0.05 * y(n, d);
      x(n, 0) = 2000 + 50 * x(n, 0);
    }
  }
  static double value(double at, Index d) { return 7 + std::sin(2 * at + static_cast<double>(d)); }

  Matrix x;
  Matrix y;
};

TEST(Regression, AnExactFitReachesAMaximumAndFindsTheRelevantInput) {
  const Curves data(60);
  const Regression fitted =
      fit_regression({data.x.view()}, data.y.view(), {.device = test_device()});
  EXPECT_EQ(fitted.summary.method, Method::exact);
  EXPECT_EQ(fitted.summary.stop_reason, StopReason::converged);
  const Regressor regressor(test_context(), fitted.model);
  EXPECT_NEAR(regressor.exact().log_marginal_likelihood(), fitted.objective, 1e-8);
  for (const double slope : regressor.exact().gradient()) EXPECT_NEAR(slope, 0, 0.02);
  EXPECT_GT(50 * fitted.kernel().relevance(2)[0], 30 * fitted.kernel().relevance(2)[1]);

  Matrix point(1, 2);
  point(0, 0) = 2015;
  const Gaussians found = regressor.predict({point.view()});
  EXPECT_NEAR(found.mean(0, 1), Curves::value(0.3, 1), 0.04);
  EXPECT_NEAR(std::sqrt(found.variance(0, 1)), 0.05, 0.015);
}

TEST(Regression, TheSparseBoundAtAllTheInputsIsTheMarginalLikelihood) {
  const Curves data(25);
  for (const char* form : {"rbf", "matern32 + linear(2) * periodic(1) + bias"}) {
    FitOptions options{.inducing = 25, .kernel = form, .device = test_device()};
    options.frozen = {.inducing = true, .kernel = true, .noise = true};
    options.start.noise_variance = {0.2};
    const Regression exact = fit_regression({data.x.view()}, data.y.view(), options);
    options.start.inducing = data.x.view();
    Regression sparse = fit_regression({data.x.view()}, data.y.view(), options);
    ASSERT_EQ(sparse.summary.method, Method::collapsed);
    // The jitter adds at most its own size to each entry's unexplained variance.
    Model& model = std::get<Model>(sparse.model);
    EXPECT_NEAR(sparse.objective, exact.objective, 50 * model.jitter / 0.2 * 4);

    const Gaussians expected =
        Regressor(test_context(), exact.model).predict({data.x.view()}, Noise::left_out);
    const Gaussians found =
        Regressor(test_context(), model).predict({data.x.view()}, Noise::left_out);
    for (Index i = 0; i < 50; ++i) {
      EXPECT_NEAR(found.mean.values[i], expected.mean.values[i], 1e-6);
      EXPECT_NEAR(found.variance.values[i], expected.variance.values[i], 1e-6);
    }
    model.jitter = 1e-13;
    Data rows = data.y.view();
    rows.rows.covariates = data.x.view();
    EXPECT_NEAR(collapsed_bound(test_context(), model, rows), exact.objective, 1e-9);
  }
}

TEST(Regression, ASparseFitOfDataWithHolesPredictsTheCurves) {
  Curves data(80);
  data.y(3, 1) = std::nan("");
  const Regression fitted = fit_regression(
      {data.x.view()}, data.y.view(), {.inducing = 12, .max_steps = 120, .device = test_device()});
  EXPECT_EQ(fitted.summary.method, Method::collapsed);
  const Regressor regressor(test_context(), fitted.model);
  EXPECT_NEAR(regressor.mean({data.x.view()})(3, 1), Curves::value((data.x(3, 0) - 2000) / 50, 1),
              0.06);
  EXPECT_TRUE(refuses([&] { regressor.exact(); }, "exact"));
}

TEST(Regression, WhatTheExactMethodCannotTakeIsRefused) {
  const Curves data(5);
  const auto refused = [&](FitOptions options, const std::string& word) {
    options.method = Method::exact;
    return refuses([&] { fit_regression({data.x.view()}, data.y.view(), options); }, word);
  };
  EXPECT_TRUE(refused({.likelihood = Likelihood::student_t}, "likelihood"));
  EXPECT_TRUE(refused({.noise_per_column = true}, "noise"));
  EXPECT_TRUE(refused({.start = {.lengthscale = {1, 2, 3}}}, "lengthscale"));
  EXPECT_TRUE(
      refuses([&] { fit_regression({data.x.view().row_range(0, 4)}, data.y.view()); }, "rows"));
  EXPECT_TRUE(refuses([&] { fit(data.y.view(), {.method = Method::exact}); }, "latent"));
  const Matrix tall(1'000'000, 1);
  const FitOptions exact{.latent = Latent::map, .method = Method::exact, .device = test_device()};
  EXPECT_TRUE(refuses([&] { fit(tall.view(), exact); }, "GB"));
  EXPECT_TRUE(refuses([&] { fit_regression({tall.view()}, tall.view(), exact); }, "GB"));
}

TEST(ExactGplvm, ALinearKernelRecoversThePcaSubspaceFromARandomStart) {
  const Matrix y = generate_data({.rows = 30, .columns = 8}).y;
  const Matrix start = Random(4).normal(30, 2);
  const Model model = fit(y.view(), {.latent_dim = 2,
                                     .latent = Latent::point,
                                     .kernel = "linear",
                                     .start = {.latent_mean = start.view()},
                                     .method = Method::exact,
                                     .max_steps = 400,
                                     .tolerance = 0,
                                     .device = test_device()})
                          .model;
  const Pca pca = fit_pca(test_context(), y.view(), 2);
  const Matrix scores = transform(test_context(), pca, y.view());
  for (Index q = 0; q < 2; ++q) {
    double along[2] = {};
    for (Index i = 0; i < 60; ++i) {
      along[i % 2] += model.latent_mean(i / 2, q) * scores.values[i] / (30 * pca.variances[i % 2]);
    }
    for (Index n = 0; n < 30; ++n) {
      EXPECT_NEAR(model.latent_mean(n, q), along[0] * scores(n, 0) + along[1] * scores(n, 1), 1e-5);
    }
  }
}

TEST(ExactGplvm, ItsModelIsTheExactProcessAtItsLatents) {
  const Matrix y = generate_data({.rows = 30, .columns = 5}).y;
  for (const Latent latent : {Latent::point, Latent::map}) {
    const Model model = fit(y.view(), {.latent_dim = 2,
                                       .latent = latent,
                                       .method = Method::exact,
                                       .max_steps = 40,
                                       .device = test_device()})
                            .model;
    model.validate();
    EXPECT_GT(model.elbo, model.elbo_trace.front() + 10);
    const ExactPosterior exact(
        test_context(),
        {model.latent_mean, y, model.kernel, model.noise_variance[0], model.offset, model.scale});
    double prior = 0;
    for (const double x : model.latent_mean.values) prior -= (x * x + std::log(2 * M_PI)) / 2;
    EXPECT_NEAR(model.elbo, exact.log_marginal_likelihood() + (latent == Latent::map ? prior : 0),
                1e-8);
    const Matrix expected = exact.mean(model.latent_mean.view());
    const Matrix found = decode(test_context(), model, training_latents(model)).mean;
    for (Index i = 0; i < 150; ++i) EXPECT_NEAR(found.values[i], expected.values[i], 1e-4);
  }
}

}  // namespace
}  // namespace gplvm::testing
