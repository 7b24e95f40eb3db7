// The stages of the bound, which both optimisers rest on.
#include <gtest/gtest.h>

#include <barrier>
#include <cmath>
#include <thread>

#include "gplvm/fit.hpp"
#include "model/small_problem.hpp"
#include "reference/bound.hpp"

namespace gplvm::testing {
namespace {

constexpr Index kRows = 11;
constexpr Index kColumns = 7;

/// The parameter is the number of noises.
class Stages : public ::testing::TestWithParam<Index> {
 protected:
  Model model = arbitrary_model(kRows, kColumns, 3, 5, GetParam());
  Matrix y = generate_data({.rows = kRows, .columns = kColumns}).y;
  OnDevice on{model, y.view()};
};
INSTANTIATE_TEST_SUITE_P(Noises, Stages, ::testing::Values(1, kColumns));

TEST_P(Stages, TheCollapsedGradientIsThatOfTheReference) {
  const std::vector<double> gradient = on.collapsed_gradient();
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const auto slope = [&](double step) {
      const auto at = [&](double shift) {
        std::vector<double> flat = flatten(model);
        flat[i] += shift;
        Model moved = model;
        unflatten(flat, moved);
        return reference::collapsed_bound(moved, y);
      };
      return static_cast<double>((at(step) - at(-step)) / (2 * step));
    };
    const double extrapolated = (4 * slope(5e-4) - slope(1e-3)) / 3;
    EXPECT_NEAR(gradient[i], extrapolated, 1e-8 * (1 + std::abs(extrapolated)))
        << "parameter " << i;
  }
}

TEST_P(Stages, OneFullBatchNaturalGradientStepReachesTheCollapsedBound) {
  const auto collapsed = static_cast<double>(reference::collapsed_bound(model, y));
  const RowStatistics average(on.backend, 5, kColumns);
  const Buffer<SviClock> clock(on.backend, 1, 1);
  on.backend.fill(average, 0);  // q(v) starts as the prior.
  on.bound.set_parameters(on.parameters.data);
  on.bound.collect({0, kRows});
  const auto bound_after_step = [&](double size) {
    on.backend.from_host(clock.data, std::vector{SviClock{.statistics_rate = size}});
    on.backend.apply(1, average.cols,
                     AverageStatistics{clock.data, on.bound.statistics().data, 1, average.data});
    on.bound.posterior().set_optimal(average);
    return on.evaluate();
  };
  const double at_prior = bound_after_step(0);
  const double part_way = bound_after_step(0.3);
  EXPECT_LT(at_prior, part_way);
  EXPECT_LT(part_way, collapsed - 1);
  EXPECT_NEAR(bound_after_step(1), collapsed, 1e-10);
}

TEST_P(Stages, UnevenShuffledBatchesAddUpToTheFullBoundAndGradient) {
  const std::vector<double> full_gradient = on.collapsed_gradient();
  const double full = on.evaluate();
  const Buffer<Index> order(on.backend, 1, kRows);
  on.backend.shuffle(order.data, kRows, 3);

  double mean = 0;
  std::vector<double> total(on.layout.global_count());
  for (const RowSet batch : {RowSet{0, 4, order.data}, {4, 4, order.data}, {8, 3, order.data}}) {
    on.bound.collect_and_backward(batch, on.gradient.data, [](const LatentChunk&) {});
    mean += on.evaluate() * static_cast<double>(batch.count) / kRows;
    on.bound.noise_gradient(on.gradient.data);
    const std::vector<double> part = on.backend.to_host(on.gradient.data, std::ssize(total));
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += part[i];
  }
  EXPECT_NEAR(mean, full, 1e-10);
  for (std::size_t i = 0; i < total.size(); ++i) EXPECT_NEAR(total[i], full_gradient[i], 1e-9) << i;
}

TEST_P(Stages, TwoWorkersGiveTheGradientOfOne) {
  const std::vector<double> expected = on.collapsed_gradient();
  std::barrier meeting(2);
  std::vector<double> offered[2];
  const auto work = [&](int worker, Index first, Index count) {
    Model own = model;
    for (Matrix* latents : {&own.latent_mean, &own.latent_variance}) {
      const ConstView rows = latents->view().row_range(first, count);
      latents->values = std::vector(rows.data, rows.data + rows.size());
      latents->rows = count;
    }
    const auto sum = [&](View values) {
      offered[worker].assign(values.data, values.data + values.cols);
      meeting.arrive_and_wait();
      for (Index i = 0; i < values.cols; ++i) values(0, i) = offered[0][i] + offered[1][i];
      meeting.arrive_and_wait();
    };
    Context context(Device::cpu(), {.threads = 1});
    const std::vector<double> gradient =
        OnDevice(own, y.view().row_range(first, count), {kRows, sum}, context).collapsed_gradient();
    for (Index i = 0; i < on.layout.global_count(); ++i)
      EXPECT_NEAR(gradient[i], expected[i], 1e-9);
  };
  const std::jthread other(work, 0, 0, 4);
  work(1, 4, kRows - 4);
}

TEST_P(Stages, EqualInducingInputsAHugeLengthscaleAndAlmostNoNoiseStayFinite) {
  model.jitter = Model().jitter;
  model.lengthscale[0] = 1e4;
  std::copy_n(model.inducing.view().row(0), 3, model.inducing.view().row(1));
  std::ranges::fill(model.noise_variance, 1.001 * kNoiseFloor);
  for (const double value : OnDevice(model, y.view()).collapsed_gradient()) {
    ASSERT_TRUE(std::isfinite(value));
  }
}

TEST_P(Stages, AMatrixThatWillNotFactoriseIsANumericalError) {
  model.jitter = 0;
  std::ranges::fill(model.inducing.values, 0.5);
  model.signal_variance = 1;
  EXPECT_THROW(collapsed_bound(test_context(), model, ConstView(y.view())), NumericalError);
}

TEST(ManyChunks, OnePassGivesWhatTwoDo) {
  const Index rows = many_rows();
  const Model model = arbitrary_model(rows, 3, 2, 9, 1);
  const Matrix y = generate_data({.rows = rows, .columns = 3}).y;
  OnDevice on(model, y.view());
  const std::vector<double> two_pass = on.collapsed_gradient();
  const double value = on.evaluate();

  on.bound.collect_and_backward({0, rows}, on.gradient.data, [](const LatentChunk&) {});
  EXPECT_NEAR(on.evaluate(), value, 1e-12 * std::abs(value));
  const std::vector<double> one_pass =
      on.backend.to_host(on.gradient.data, on.layout.first_noise());
  for (std::size_t i = 0; i < one_pass.size(); ++i) {
    EXPECT_NEAR(one_pass[i], two_pass[i], 1e-11 * static_cast<double>(rows)) << i;
  }
}

}  // namespace
}  // namespace gplvm::testing
