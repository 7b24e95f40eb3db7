// The reference is what everything else is judged by, so it gets checks of its own.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "reference/bound.hpp"
#include "reference/dual.hpp"
#include "reference/formulas.hpp"
#include "reference/gradients.hpp"
#include "support/assertions.hpp"
#include "support/problem.hpp"

namespace gplvm::reference {
namespace {

using testing::Array;
using testing::Arrays;

// With x ~ N(1, 3), z = 0, lengthscale 1 and signal variance 2:
//   k    = 2 exp(-1/2)
//   Psi1 = 2 (1 + 3)^(-1/2) exp(-1 / (2 * 4))
//   Psi2 = 4 (1 + 6)^(-1/2) exp(-1 / 7)
const double kKernel = 2 * std::exp(-0.5);
const double kPsi1 = std::exp(-1.0 / 8);
const double kPsi2 = 4 / std::sqrt(7.0) * std::exp(-1.0 / 7);

TEST(Reference, OnePointByHand) {
  const auto one = [](Real value) { return Table<Real>::filled(1, 1, value); };
  Named<Real> in = {{"mean", one(1)},
                    {"variance", one(3)},
                    {"inducing", one(0)},
                    {"lengthscale", one(1)},
                    {"signal_variance", one(2)}};
  const auto value = [&](Kind kind, const char* name) {
    return static_cast<double>(evaluate(kind, in).at(name)(0));
  };
  EXPECT_DOUBLE_EQ(value(Kind::kernel, "kernel"), kKernel);
  EXPECT_DOUBLE_EQ(value(Kind::psi, "psi0"), 2);
  EXPECT_DOUBLE_EQ(value(Kind::psi, "psi1"), kPsi1);
  EXPECT_DOUBLE_EQ(value(Kind::psi, "psi2"), kPsi2);
  in.insert({{"y", one(5)}, {"weights", one(-3)}, {"chol", one(2)}});
  EXPECT_DOUBLE_EQ(value(Kind::statistics, "a"), -3 * kPsi2 / 4);
  EXPECT_DOUBLE_EQ(value(Kind::statistics, "b"), -3 * 5 * kPsi1 / 2);
  EXPECT_DOUBLE_EQ(value(Kind::weighted, "a"), -3 * kPsi2 / 4);
  EXPECT_DOUBLE_EQ(value(Kind::weighted, "b"), -3 * 5 * kPsi1 / 2);
  // With v ~ N(3, 7), f given x is N(k v / 2, 2 - k^2 / 4).
  in.insert({{"values_mean", one(3)}, {"values_covariance", one(7)}});
  EXPECT_DOUBLE_EQ(value(Kind::predict, "out_mean"), 3 * kPsi1 / 2);
  EXPECT_DOUBLE_EQ(value(Kind::predict, "out_variance"),
                   2 - kPsi2 / 4 + (9 + 7) * kPsi2 / 4 - 9 * kPsi1 * kPsi1 / 4);
}

TEST(Reference, BoundOfOnePointByHand) {
  const Model model{.latent_mean = Matrix(1, 1, 1),
                    .latent_variance = Matrix(1, 1, 3),
                    .inducing = Matrix(1, 1, 0),
                    .kernel = {"rbf", {1}, {2}},
                    .jitter = 0.5,
                    .noise_variance = {0.25},
                    .offset = {1},
                    .scale = {3}};
  // The unwhitened form, with y = (7 - 1) / 3 = 2, beta = 4 and K = 2 + 0.5 * 2 = 3.
  const double inner = 4 * kPsi2 + 3;
  const double fit = std::log(4 * 3 / (2 * std::numbers::pi * inner)) / 2 -
                     2 * 2 * (4 - 16 * kPsi1 * kPsi1 / inner) / 2 - 4 * (2 - kPsi2 / 3) / 2;
  const double divergence = (1 + 3 - std::log(3.0) - 1) / 2;
  EXPECT_NEAR(collapsed_bound(model, Matrix(1, 1, 7)), fit - divergence - std::log(3.0), 1e-14);

  Model noisier = model;
  noisier.noise_variance = {1.25};
  EXPECT_NEAR(collapsed_bound(noisier, Matrix(1, 1, 7), Matrix(1, 1, 5)),
              fit - divergence - std::log(3.0), 1e-14);
  EXPECT_NEAR(collapsed_bound(model, Matrix(1, 1, std::nan(""))), -divergence, 1e-14);
}

TEST(Reference, ExpectationsMatchQuadratureOfTheKernel) {
  const Index m = 4;
  const auto in = cast<Real>(testing::make_problem({Kind::psi}, {1, m, 1, 0}));
  const Expectations<Real> rbf(in);
  // On a Gaussian integrand the trapezoidal rule converges faster than any power of the step.
  const Real step = 0.125;
  auto psi1 = Table<Real>::filled(1, m);
  auto psi2 = Table<Real>::filled(m, m);
  for (int node = -80; node <= 80; ++node) {
    const Real u = node * step;
    const Real mass = step * std::exp(-u * u / 2) / std::sqrt(2 * std::numbers::pi_v<Real>);
    const auto k = rbf.kernel({1, 1, {rbf.mean(0) + std::sqrt(rbf.variance(0)) * u}});
    add_row(psi1, 0, mass, k, 0);
    for (Index i = 0; i < m; ++i) add_row(psi2, i, mass * k(0, i), k, 0);
  }
  EXPECT_TRUE(testing::close_in_norm(cast<double>(rbf.psi1()), cast<double>(psi1), 1e-15));
  EXPECT_TRUE(testing::close_in_norm(cast<double>(rbf.psi2()), cast<double>(psi2), 1e-15));
}

/// The derivative of the outputs against their cotangents, along the seeded input.
double slope(Kind kind, const Named<Dual<1>>& in) {
  Dual<1> sum;
  for (const auto& [name, output] : evaluate(kind, in)) {
    sum = sum + dot(output, in.at("d_" + name));
  }
  return static_cast<double>(sum.slope[0]);
}

// gradients() differentiates factor by factor for speed. Here dual numbers run through the whole.
TEST(Reference, GradientsMatchOneDualPassPerEntry) {
  for (const Kind kind :
       {Kind::kernel, Kind::psi, Kind::statistics, Kind::weighted, Kind::predict}) {
    const testing::Operation operation{kind};
    auto in = cast<Real>(testing::make_problem(operation, {5, 4, 3, 2}));
    in.merge(evaluate(kind, in));
    const Arrays actual = cast<double>(gradients(kind, in).values);
    auto duals = cast<Dual<1>>(in);
    for (const std::string& name : operation.inputs()) {
      Array expected = cast<double>(in.at(name));
      for (std::size_t at = 0; at < expected.values.size(); ++at) {
        duals.at(name).values[at].slope = {1};
        expected.values[at] = slope(kind, duals);
        duals.at(name).values[at].slope = {0};
      }
      EXPECT_TRUE(testing::close_in_norm(actual.at("d_" + name), expected, 1e-15))
          << operation << ' ' << name;
    }
  }
}

}  // namespace
}  // namespace gplvm::reference
