// The stages of the bound, which both optimisers rest on.
#include <gtest/gtest.h>

#include <cmath>

#include "gplvm/fit.hpp"
#include "model/sampled_bound.hpp"
#include "model/small_problem.hpp"
#include "reference/bound.hpp"

namespace gplvm::testing {
namespace {

constexpr Index kRows = 11;
constexpr Index kColumns = 7;

/// Columns 1 and 2 share their holes, and 4 to 6 have none.
Matrix data(bool holes) {
  Matrix y = generate_data({.rows = kRows, .columns = kColumns}).y;
  for (Index n = 0; holes && n < kRows; ++n) {
    if (n % 3 == 0) y(n, 1) = y(n, 2) = std::nan("");
    if (n % 4 == 1) y(n, n % 8 == 1 ? 0 : 3) = std::nan("");
  }
  return y;
}

/// The parameters are the number of noises, and whether the data have holes.
class Stages : public ::testing::TestWithParam<std::tuple<Index, bool>> {
 protected:
  Model model = arbitrary_model(kRows, kColumns, 3, 5, std::get<0>(GetParam()));
  Matrix y = data(std::get<1>(GetParam()));
  OnDevice on{model, y.view()};
};
INSTANTIATE_TEST_SUITE_P(Forms, Stages,
                         ::testing::Combine(::testing::Values(1, kColumns), ::testing::Bool()));

TEST_P(Stages, TheCollapsedGradientIsThatOfTheReference) {
  const std::vector<double> gradient = on.collapsed_gradient();
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const auto slope = [&](double step) {
      const auto at = [&](double shift) {
        std::vector<double> flat = flatten(model);
        flat[i] += shift;
        Model moved = model;
        unflatten_globals(flat.data(), moved);
        const View means = on.layout.means(flat.data());
        std::copy_n(means.data, means.size(), moved.latent_mean.values.begin());
        std::transform(means.data + means.size(), flat.data() + flat.size(),
                       moved.latent_variance.values.begin(), [](double v) { return std::exp(v); });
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
  const Buffer<> average(on.backend, 1, on.bound.statistics().cols);
  const Buffer<SviClock> clock(on.backend, 1, 1);
  on.backend.fill(average, 0);  // q(v) starts as the prior.
  on.bound.set_parameters(on.parameters.data);
  on.bound.collect({0, kRows});
  const auto bound_after_step = [&](double size) {
    on.backend.from_host(clock.data, std::vector{SviClock{.statistics_rate = size}});
    on.backend.apply(1, average.cols,
                     AverageStatistics{clock.data, on.bound.statistics().data, 1, average.data});
    on.bound.set_optimal(average.data);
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

TEST_P(Stages, EqualInducingInputsAHugeLengthscaleAndAlmostNoNoiseStayFinite) {
  model.jitter = Model().jitter;
  model.kernel.lengthscale[0] = 1e4;
  std::copy_n(model.inducing.view().row(0), 3, model.inducing.view().row(1));
  std::ranges::fill(model.noise_variance, 1.001 * kNoiseFloor);
  for (const double value : OnDevice(model, y.view()).collapsed_gradient()) {
    ASSERT_TRUE(std::isfinite(value));
  }
}

TEST_P(Stages, AMatrixThatWillNotFactoriseIsANumericalError) {
  model.jitter = 0;
  std::ranges::fill(model.inducing.values, 0.5);
  model.kernel.variance[0] = 1;
  EXPECT_THROW(collapsed_bound(test_context(), model, ConstView(y.view())), NumericalError);
}

TEST(MaskedPath, WithNoHolesItGivesTheCompleteBoundAndGradient) {
  const Model model = arbitrary_model(kRows, kColumns, 3, 5, 1);
  const Matrix y = data(false);
  OnDevice complete(model, y.view());
  const std::vector<double> expected = complete.collapsed_gradient();
  const double expected_bound = complete.evaluate();

  const Matrix ones(kRows, kColumns, 1);
  const Data weighted(y.view(), ones.view());
  const Observations observations(complete.backend, weighted, survey_data(weighted),
                                  {model.offset, model.scale});
  MaskedBound masked({complete.backend, observations, complete.layout, model.jitter},
                     std::vector<Index>(kColumns, 0));
  EXPECT_NEAR(masked.collapsed(complete.parameters.data), expected_bound, 1e-10);
  masked.collapsed_gradient(complete.gradient.data);
  const std::vector<double> gradient =
      complete.backend.to_host(complete.gradient.data, complete.layout.size());
  for (std::size_t i = 0; i < gradient.size(); ++i)
    EXPECT_NEAR(gradient[i], expected[i], 1e-10) << i;
}

// With tiny latent variances the samples are the means, so the estimate is a smooth function.
TEST(SampledPath, ItsGradientIsThatOfItsEstimate) {
  Model model = arbitrary_model(kRows, kColumns, 3, 5, 1);
  std::ranges::fill(model.latent_variance.values, 1e-14);
  const Matrix y = data(true);
  OnDevice on(model, y.view());
  SampledBound bound({on.backend, on.observations, on.layout, model.jitter}, 0);
  const Buffer<SviClock> clock = to_device(on.backend, std::vector{SviClock{}});
  bound.set_parameters(on.parameters.data);
  bound.start_svi({0, kRows});
  const auto estimate = [&](Index i, double shift) {
    std::vector<double> flat = flatten(model);
    flat[i] += shift;
    on.backend.from_host(on.parameters.data, flat);
    bound.set_parameters(on.parameters.data);
    bound.svi_pass({0, kRows}, clock.data, on.parameters.data, on.gradient.data);
    const Buffer<> value(on.backend, 1, 1);
    bound.evaluate(value.data);
    return on.backend.to_host(value.data, 1)[0];
  };
  estimate(0, 0);
  const std::vector<double> gradient =
      on.backend.to_host(on.gradient.data, on.layout.first_noise());
  for (Index i = 0; i < std::ssize(gradient); ++i) {
    EXPECT_NEAR(gradient[i], (estimate(i, 1e-5) - estimate(i, -1e-5)) / 2e-5,
                1e-6 * (1 + std::abs(gradient[i])))
        << i;
  }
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
