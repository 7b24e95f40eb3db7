// Priors, offsets, starting values and frozen parameters.
#include <gtest/gtest.h>

#include <numbers>

#include "gplvm/predict.hpp"
#include "model/time_prior.hpp"
#include "support/variants.hpp"

namespace gplvm::testing {
namespace {

using enum Latent;

class Structure : public ::testing::Test {
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  }
};

TEST_F(Structure, UnderHugeNoiseThePosteriorIsEachRowsOwnPrior) {
  for (const Latent latent : {map, bayesian, full, encoder}) {
    VariantProblem problem({latent});
    Matrix means(12, 2);
    const Matrix variances(12, 2, 1e-4);
    for (Index n = 0; n < 12; ++n) means(n, 0) = means(n, 1) = static_cast<double>(n + 1);
    Data data = problem.data();
    data.rows = {means.view(), variances.view()};
    problem.options.start.noise_variance = {1e8};
    problem.options.frozen = {.kernel = true, .noise = true};
    problem.options.max_steps = latent == encoder ? 2000 : 200;
    const Model model = fit(data, problem.options).model;
    const Embedding found = transform(test_context(), model, data);
    for (const RowLatents& rows : {training_latents(model), found.as_latents()}) {
      for (Index n = 0; n < 12; ++n) {
        EXPECT_NEAR(rows.mean(n, 1), means(n, 1), 1e-4) << to_string(latent);
        EXPECT_NEAR(rows.variance(n, 1), latent == map ? 0 : 1e-4, 1e-6) << to_string(latent);
      }
    }
  }
}

TEST(TimePrior, ShortSequencesHaveExactlyTheMaternPrecision) {
  const std::vector<double> time{0, 0.4, 1.5, 1.6, 3, 0.2, 0.9};
  const std::vector<double> sequence{7, 7, 7, 7, 7, 2, 2};
  const Matrix band = time_band({.time = time, .sequence = sequence}, 1.3);
  const Index reach = band.cols / 2 - 1;
  const auto covariance = [&](Index i, Index j) {
    const double r = std::numbers::sqrt3 * std::abs(time[i] - time[j]) / 1.3;
    return i == j ? 1 : (sequence[i] == sequence[j] ? (1 - 1e-6) * (1 + r) * std::exp(-r) : 0);
  };
  for (Index i = 0; i < 7; ++i) {
    for (Index j = 0; j < 7; ++j) {
      double product = 0;
      for (Index k = std::max<Index>(i - reach, 0); k <= std::min<Index>(i + reach, 6); ++k)
        product += band(i, k - i + reach) * covariance(k, j);
      EXPECT_NEAR(product, i == j ? 1 : 0, 1e-10);
    }
  }
  EXPECT_NEAR(band(5, band.cols - 1) + band(6, band.cols - 1),
              -std::log(1 - std::pow(covariance(5, 6), 2)), 1e-12);
}

TEST_F(Structure, ATimePriorBridgesRunsOfEmptyRows) {
  Matrix whole(160, 8);
  std::vector<double> time;
  Random random(4);
  for (Index n = 0; n < whole.rows; ++n) {
    time.push_back(0.01 * static_cast<double>(n));
    for (Index d = 0; d < whole.cols; ++d)
      whole(n, d) = std::sin(15 * time[n] + static_cast<double>(d)) + 0.02 * random.normal();
  }
  Matrix y = whole;
  for (Index n = 0; n < y.rows; ++n) {
    if (n % 40 >= 20 && n % 40 < 28) empty_row(y, n);
  }
  for (const auto& [latent, method] :
       {std::pair{bayesian, Method::collapsed}, {map, Method::svi}, {full, Method::svi}}) {
    Data data = y.view();
    data.rows.time = time;
    const Model model = fit(data, {.latent_dim = 2,
                                   .inducing = 12,
                                   .latent = latent,
                                   .method = method,
                                   .max_steps = 400,
                                   .device = test_device()})
                            .model;
    // With no time prior, an empty row is predicted by the mean, and the error is over 0.3.
    Context& context = test_context();
    EXPECT_LT(score(context, model, training_latents(model), whole.view()).rmse, 0.05)
        << to_string(latent);
    EXPECT_LT(
        score(context, model, transform(context, model, data).as_latents(), whole.view()).rmse,
        0.05)
        << to_string(latent);
  }
}

TEST_F(Structure, EveryModeEmbedsNewRowsThatHaveTheirOwnHoles) {
  for (const Latent latent : {point, map, bayesian, full, encoder}) {
    const Index rows = latent == encoder ? 1000 : 200;  // An encoder has to generalise.
    VariantProblem problem({.latent = latent, .holes = Holes::dense}, rows + 50, 12);
    problem.options.inducing = 15;
    problem.options.encoder_width = 32;
    problem.options.max_steps = latent == encoder ? 1500 : 200;
    const Model model = fit(problem.y.view().row_range(0, rows), problem.options).model;
    const Embedding found = transform(test_context(), model, problem.y.view().row_range(rows, 50));
    // The signal's deviation is about 0.6, and the noise's 0.05.
    EXPECT_LT(
        score(test_context(), model, found.as_latents(), problem.whole.view().row_range(rows, 50))
            .rmse,
        0.15)
        << to_string(latent);
  }
}

TEST_F(Structure, AKernelWithNoClosedFormIsSampledInTenDimensions) {
  const Matrix y = generate_data({.rows = 50}).y;
  for (const char* kernel : {"matern32", "periodic"}) {
    const auto [model, summary] =
        fit(y.view(), {.inducing = 8, .kernel = kernel, .max_steps = 50, .device = test_device()});
    EXPECT_EQ(summary.method, Method::svi);
    EXPECT_GT(model.elbo, model.elbo_trace.front());
  }
}

TEST_F(Structure, CompleteColumnsShareOneFactorisationHoweverManyTheyAre) {
  for (const Index columns : {1, 1000}) {
    const Matrix y = generate_data({.rows = 20, .columns = columns}).y;
    const Model model =
        fit(y.view(), {.inducing = 5, .max_steps = 2, .device = test_device()}).model;
    EXPECT_EQ(model.spectrum.rows, 1);
    EXPECT_EQ(model.covariances.rows, 0);
  }
}

TEST_F(Structure, TimesOutOfOrderAreRefused) {
  VariantProblem problem({.extras = "time"});
  problem.time[2] = -1;
  EXPECT_THROW(fit(problem.data(), problem.options), InvalidArgument);
  problem.time[2] = problem.time[1];
  problem.sequence.back() = 0;
  EXPECT_THROW(fit(problem.data(), problem.options), InvalidArgument);
}

TEST_F(Structure, KnownRowOffsetsAreTheSameAsSubtractingThem) {
  for (const Holes holes : {Holes::none, Holes::dense, Holes::sparse}) {
    VariantProblem problem({.holes = holes, .extras = "offset"});
    const Model with = fit(problem.data(), problem.options).model;
    for (Index n = 0; n < problem.y.rows; ++n) {
      for (Index d = 0; d < problem.y.cols; ++d) problem.y(n, d) -= problem.small.values[n];
    }
    const Model without = fit(problem.y.view(), problem.options).model;
    EXPECT_NEAR(with.elbo, without.elbo, 1e-6);
    EXPECT_NEAR(
        decode(test_context(), with, training_latents(with)).mean(3, 1) - problem.small.values[3],
        decode(test_context(), without, training_latents(without)).mean(3, 1), 1e-6);
  }
}

TEST_F(Structure, LearntRowOffsetsFindEachRowsLevel) {
  VariantProblem problem({.holes = Holes::dense, .extras = "effects"}, 60, 30);
  Random random(9);
  const Matrix levels = random.normal(60, 1);
  for (Index n = 0; n < 60; ++n) {
    for (Index d = 0; d < 30; ++d) problem.y(n, d) += 10 * levels(n, 0);
  }
  const Model model = fit(problem.data(), problem.options).model;
  const Embedding found = transform(test_context(), model, problem.data());
  for (Index n = 1; n < 60; ++n) {
    EXPECT_NEAR(model.row_offset(n, 0) - model.row_offset(0, 0), 10 * (levels(n, 0) - levels(0, 0)),
                1.2);
    EXPECT_NEAR(found.offset(n, 0), model.row_offset(n, 0), 0.02);
  }
  // A row with no entries has an unknown level, and its predictions say so.
  empty_row(problem.y, 0);
  const Embedding unknown = transform(test_context(), model, problem.data());
  const Matrix variance = decode(test_context(), model, unknown.as_latents()).variance;
  EXPECT_GT(variance(0, 0), 50);
  EXPECT_LT(variance(1, 0), 1);
}

TEST_F(Structure, WhatIsFrozenKeepsTheUsersStartAndTheRestMoves) {
  for (const Method method : {Method::collapsed, Method::svi}) {
    for (int held = 0; held < 4; ++held) {
      VariantProblem problem({});
      FitOptions& options = problem.options;
      const Matrix inducing = Random(8).normal(5, 2);
      options.method = method;
      options.start = {
          problem.generated.latents.view(), inducing.view(), {1, 1}, {1}, {}, {0.25}, {0, 0, 0, 1}};
      options.frozen = {held == 0, held == 1, held == 2, held == 3};
      const Model model = fit(problem.data(), options).model;
      EXPECT_EQ(model.latent_mean == problem.generated.latents, held == 0);
      EXPECT_EQ(model.inducing == inducing, held == 1);
      EXPECT_EQ(model.kernel == (Kernel{"rbf", {1, 1}, {1}}), held == 2);
      EXPECT_EQ(std::abs(model.noise_variance[0] - 0.25) < 1e-15, held == 3);
      EXPECT_EQ(model.offset, options.start.offset);
    }
  }
}

TEST_F(Structure, ACovariatesUnitChangesNothing) {
  for (const Method method : {Method::collapsed, Method::svi}) {
    VariantProblem problem({.extras = "covariate"}, 30);
    problem.options.method = method;
    const double elbo = fit(problem.data(), problem.options).model.elbo;
    for (double& value : problem.generated.latents.values) value = 1024 * value + 2000;
    EXPECT_NEAR(fit(problem.data(), problem.options).model.elbo, elbo, 1e-4);
  }
}

TEST_F(Structure, DrawsPredictWhatTheClosedFormDoes) {
  VariantProblem problem({}, 30);
  Model model = fit(problem.data(), problem.options).model;
  Matrix covariance(30, 3);
  std::ranges::fill(model.latent_variance.values, 0.05);
  for (Index n = 0; n < 30; ++n) covariance(n, 0) = covariance(n, 2) = 0.05;
  RowLatents latents = training_latents(model);
  const Gaussians exact = decode(test_context(), model, latents);
  latents.covariance = covariance.view();
  const Gaussians drawn = decode(test_context(), model, latents);
  for (std::size_t i = 0; i < exact.mean.values.size(); ++i) {
    EXPECT_NEAR(drawn.mean.values[i], exact.mean.values[i], 1e-3);
    EXPECT_NEAR(drawn.variance.values[i], exact.variance.values[i],
                0.05 * exact.variance.values[i]);
  }
}

TEST_F(Structure, AFullCovarianceIsThatOfTheLinearModel) {
  // With f = W x the exact posterior of a row has the covariance (I + W^T W / noise)^-1.
  VariantProblem problem({full, Likelihood::gaussian, "linear", Holes::dense}, 200, 5);
  problem.options.max_steps = 400;
  const Model model = fit(problem.data(), problem.options).model;
  Matrix axes(3, 2);
  axes(1, 0) = axes(2, 1) = 1;
  const Matrix w = decode(test_context(), model, {axes.view()}).mean;
  for (Index n = 0; n < 20; ++n) {
    double p[3] = {1, 0, 1};
    for (Index d = 0; d < 5; ++d) {
      if (std::isnan(problem.y(n, d))) continue;
      const double first = w(1, d) - w(0, d);
      const double second = w(2, d) - w(0, d);
      const double noise = model.noise_in_data_units()[0];
      p[0] += first * first / noise;
      p[1] += first * second / noise;
      p[2] += second * second / noise;
    }
    const double determinant = p[0] * p[2] - p[1] * p[1];
    EXPECT_NEAR(model.latent_covariance(n, 0), p[2] / determinant, 0.02);
    EXPECT_NEAR(model.latent_covariance(n, 1), -p[1] / determinant, 0.02);
  }
}

}  // namespace
}  // namespace gplvm::testing
