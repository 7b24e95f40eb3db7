#include "gplvm/exact_gp.hpp"

#include <gtest/gtest.h>

#include "reference/gaussian.hpp"
#include "reference/kernel.hpp"
#include "relatives/marginal_likelihood.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

using reference::Real;

ExactGp arbitrary_gp(const std::string& form, Index rows) {
  Random random(5);
  return {random.normal(rows, 2),
          random.normal(rows, 2),
          Kernel::with_defaults(form, std::vector{0.9, 1.7}),
          0.3,
          {0.2, -0.4},
          {0.7, 1.5}};
}

/// The inputs, the kernel's parameters and the noise in one vector.
struct ReferenceGp {
  explicit ReferenceGp(const ExactGp& of) : gp(of), form(gp.kernel.form, 2) {
    flat.assign(gp.inputs.values.begin(), gp.inputs.values.end());
    for (const double value : flat_parameters(gp.kernel)) flat.push_back(value);
    flat.push_back(gp.noise_variance);
  }

  Real kernel(const Real* x, const Real* z, bool same) const {
    return reference::kernel_value(form, &flat[gp.inputs.values.size()], x, z, same);
  }
  reference::Gaussian gaussian() const {
    return {gp.inputs.rows, [&](Index i, Index j) {
              return kernel(&flat[2 * i], &flat[2 * j], i == j) + (i == j ? flat.back() : 0);
            }};
  }
  auto output(Index d) const {
    return [this, d](Index n) { return (Real{gp.outputs(n, d)} - gp.offset[d]) / gp.scale[d]; };
  }
  Real value() const {
    const reference::Gaussian joint = gaussian();
    return joint.log_density(output(0)) + joint.log_density(output(1)) -
           static_cast<Real>(gp.inputs.rows) * std::log(gp.scale[0] * gp.scale[1]);
  }
  double slope(Index i) {
    const Real start = flat[i];
    const double found = reference::extrapolated_slope([&](Real step) {
      flat[i] = start + step;
      return value();
    });
    flat[i] = start;
    return found;
  }

  const ExactGp& gp;
  KernelForm form;
  std::vector<Real> flat;
};

class ExactGps : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Forms, ExactGps,
                         ::testing::Values("rbf", "rq(1) * periodic(2) + linear + bias + white"));

TEST_P(ExactGps, TheLikelihoodAndItsGradientAreThoseOfTheReference) {
  const ExactGp gp = arbitrary_gp(GetParam(), 23);
  ReferenceGp expected(gp);
  const ExactPosterior posterior(test_context(), gp);
  EXPECT_NEAR(posterior.log_marginal_likelihood(), static_cast<double>(expected.value()), 1e-11);
  const std::vector<double> gradient = posterior.gradient();
  ASSERT_EQ(gradient.size(), expected.flat.size() - 46);
  for (Index i = 0; i < std::ssize(gradient); ++i) {
    const auto value = static_cast<double>(expected.flat[46 + i]);
    EXPECT_NEAR(gradient[i], value * expected.slope(46 + i), 1e-8) << "parameter " << i;
  }
}

TEST_P(ExactGps, SeveralBlocksGiveTheSlopeOfTheLikelihoodByInputsAndParameters) {
  Backend& backend = test_context().backend();
  const ExactGp gp = arbitrary_gp(GetParam(), block_height(backend) + 37);
  const PlacedKernel kernel(backend, gp.kernel, gp.inputs.view());
  const StandardizedOutputs outputs(backend, gp.outputs.view(), gp.offset, gp.scale);
  MarginalLikelihood likelihood(backend, outputs);
  likelihood.evaluate(kernel.view(), gp.noise_variance);
  KernelGradient d_kernel(backend, outputs.rows, *kernel.view().form);
  const std::vector<double> by_logs = likelihood.log_gradient(
      kernel.view(), flat_parameters(gp.kernel), gp.noise_variance, d_kernel);
  std::vector<double> gradient = backend.to_host(d_kernel.inducing).values;
  gradient.insert(gradient.end(), by_logs.begin(), by_logs.end());

  const std::vector<double> direction = Random(2).normal(1, std::ssize(gradient)).values;
  const double slope = reference::extrapolated_slope(
      [&](Real step) {
        ExactGp moved = gp;
        std::vector<double> parameters = flat_parameters(gp.kernel);
        auto along = [&, next = direction.begin()]() mutable {
          return static_cast<double>(step) * *next++;
        };
        for (double& value : moved.inputs.values) value += along();
        for (double& value : parameters) value *= std::exp(along());
        moved.noise_variance *= std::exp(along());
        set_flat_parameters(moved.kernel, parameters.data());
        return Real{ExactPosterior(test_context(), moved).log_marginal_likelihood()};
      },
      1e-3);
  EXPECT_NEAR(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0), slope,
              1e-8 * std::abs(slope));
}

TEST_P(ExactGps, PredictionsAreThoseOfTheReference) {
  const ExactGp gp = arbitrary_gp(GetParam(), 23);
  const Matrix points = Random(6).normal(5, 2);
  const std::vector<Real> x(points.values.begin(), points.values.end());
  const ReferenceGp expected(gp);
  const reference::Gaussian joint = expected.gaussian();
  const auto features = [&](Index i) {
    return [&, i](Index n) { return expected.kernel(&x[2 * i], &expected.flat[2 * n], false); };
  };
  const ExactPosterior posterior(test_context(), gp);
  const Gaussians noisy = posterior.predict(points.view());
  const Matrix covariance = posterior.covariance(points.view(), Noise::left_out);
  EXPECT_EQ(posterior.mean(points.view()), noisy.mean);
  for (Index i = 0; i < points.rows; ++i) {
    for (Index j = 0; j < points.rows; ++j) {
      const auto prior = static_cast<double>(expected.kernel(&x[2 * i], &x[2 * j], i == j));
      EXPECT_NEAR(covariance(i, j), prior - joint.inner(features(i), features(j)), 1e-12);
    }
    for (Index d = 0; d < 2; ++d) {
      EXPECT_NEAR(noisy.mean(i, d),
                  gp.offset[d] + gp.scale[d] * joint.inner(features(i), expected.output(d)), 1e-12);
      EXPECT_NEAR(noisy.variance(i, d), std::pow(gp.scale[d], 2) * (covariance(i, i) + 0.3), 1e-12);
    }
  }
}

/// Within five standard errors.
void expect_moments(MatrixView<const double> draws, MatrixView<const double> mean,
                    const Matrix& covariance, double scale) {
  const auto count = static_cast<double>(draws.cols);
  for (Index i = 0; i < draws.rows; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double moment = 0;
      for (Index s = 0; s < draws.cols; ++s) {
        moment += (draws(i, s) - mean(i, 0)) * (draws(j, s) - mean(j, 0)) / (count * scale * scale);
      }
      EXPECT_NEAR(moment, covariance(i, j),
                  5 * std::sqrt(2 * covariance(i, i) * covariance(j, j) / count));
    }
  }
}

TEST(ExactGp, DrawsHaveTheMomentsOfThePriorAndOfThePosterior) {
  constexpr Index kDraws = 4000;
  const ExactGp gp = arbitrary_gp("rbf", 9);
  Matrix points(3, 2);  // The first two are one point, so the covariance is singular.
  points(2, 0) = 0.9;
  const ExactPosterior posterior(test_context(), gp);
  const Matrix draws = posterior.sample(points.view(), kDraws, 1);
  const Matrix means = posterior.mean(points.view());
  EXPECT_EQ(draws, posterior.sample(points.view(), kDraws, 1));
  for (Index d = 0; d < 2; ++d) {
    expect_moments(draws.view().col_range(d * kDraws, kDraws), means.view().col_range(d, 1),
                   posterior.covariance(points.view(), Noise::left_out), gp.scale[d]);
  }
  Matrix prior(3, 3, 1);
  prior(2, 0) = prior(2, 1) = std::exp(-0.5);
  expect_moments(sample_prior(test_context(), gp.kernel, points.view(), kDraws).view(),
                 Matrix(3, 1).view(), prior, 1);
}

TEST(ExactGp, AVarianceIsNeverNegative) {
  ExactGp gp = arbitrary_gp("matern52", 10);
  gp.noise_variance = 0;
  const Gaussians found = ExactPosterior(test_context(), gp).predict(gp.inputs.view());
  for (Index i = 0; i < 20; ++i) {
    EXPECT_NEAR(found.mean.values[i], gp.outputs.values[i], 1e-9);
    EXPECT_GE(found.variance.values[i], 0);
  }
}

TEST(ExactGp, WhatCannotBeDoneIsRefused) {
  Context& context = test_context();
  ExactGp gp = arbitrary_gp("rbf", 4);
  EXPECT_TRUE(refuses([&] { ExactPosterior(context, gp).mean(Matrix(1, 3).view()); }, "points"));
  gp.inputs = Matrix(4, 2);
  gp.noise_variance = 0;
  EXPECT_THROW(ExactPosterior(context, gp), NumericalError);
  gp.inputs = gp.outputs = Matrix(1'000'000, 2);
  const std::size_t before = context.workspace_bytes();
  EXPECT_TRUE(refuses([&] { ExactPosterior(context, gp); }, "GB"));
  EXPECT_TRUE(refuses([&] { ExactPosterior(context, gp); }, "svi"));
  EXPECT_EQ(context.workspace_bytes(), before);
}

}  // namespace
}  // namespace gplvm::testing
