#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "model/small_problem.hpp"
#include "train/lbfgs.hpp"
#include "train/svi.hpp"

namespace gplvm::testing {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

TEST(Lbfgs, ClimbsRosenbrocksRidgeAndBacksAwayFromWhereItIsUndefined) {
  Backend& backend = test_context().backend();
  const Buffer<> point(backend, 1, 2);
  backend.from_host(point.data, std::vector{-1.2, 1.0});
  int undefined = 0;
  const auto evaluate = [&](const double* at, double* gradient) {
    const std::vector<double> x = backend.to_host(at, 2);
    const double gap = x[1] - x[0] * x[0];
    backend.from_host(gradient, std::vector{400 * gap * x[0] + 2 * (1 - x[0]), -200 * gap});
    if (std::abs(gap) > 0.45 || gap > 0.02) return ++undefined, kNan;
    return -100 * gap * gap - (1 - x[0]) * (1 - x[0]);
  };
  Lbfgs optimizer(backend, point, {evaluate, [&](const double*, const double*, double* diagonal) {
                                     backend.fill(View(diagonal, 1, 2), 1);
                                   }});
  for (int step = 0; step < 100 && optimizer.value() < -1e-16; ++step) {
    const double before = optimizer.value();
    ASSERT_TRUE(optimizer.step());
    ASSERT_GT(optimizer.value(), before);
  }
  for (const double x : backend.to_host(point.data, 2)) EXPECT_NEAR(x, 1, 1e-6);
  EXPECT_GT(undefined, 0);
}

/// The parameter is the number of columns: few, and more than there are inducing inputs.
class Svi : public ::testing::TestWithParam<Index> {
 protected:
  static constexpr Index kRows = 40;
  Model model = arbitrary_model(kRows, GetParam(), 2, 6, 1);
  Matrix y = generate_data({.rows = kRows, .columns = GetParam()}).y;
};
INSTANTIATE_TEST_SUITE_P(Columns, Svi, ::testing::Values(2, 9));

TEST_P(Svi, AStepMovesOnlyItsBatch) {
  OnDevice on(model, y.view());
  const FitOptions options{.batch_size = 7, .max_steps = 3};
  Monitor monitor{options};
  train_svi(on.bound, on.parameters,
            to_device(on.backend, std::vector(on.layout.global_count(), 1.0)), monitor);
  const Matrix means = on.backend.to_host(on.layout.means(on.parameters.data));
  Index moved = 0;
  for (Index n = 0; n < kRows; ++n) moved += means(n, 0) != model.latent_mean(n, 0) ? 1 : 0;
  EXPECT_EQ(moved, 21);
}

TEST_P(Svi, ABadStepIsUndoneAndTheRunGoesOn) {
  int calls = 0;
  const auto spoil_once = [&](std::span<double> values) {
    const bool statistics = std::ssize(values) == 6 * (6 + GetParam());
    if (statistics && ++calls == 40) values[0] = kNan;
  };
  OnDevice on(model, y.view(), {.sum = spoil_once});
  const double before = on.bound.collapsed(on.parameters.data);
  const FitOptions options{.batch_size = 20, .max_steps = 200};
  Monitor monitor{options};
  EXPECT_EQ(train_svi(on.bound, on.parameters,
                      to_device(on.backend, std::vector(on.layout.global_count(), 1.0)), monitor)
                .steps,
            200);
  EXPECT_EQ(monitor.trace.size(), 7U);  // One group of eight is lost.
  EXPECT_GT(on.bound.collapsed(on.parameters.data), before + 10);
}

}  // namespace
}  // namespace gplvm::testing
