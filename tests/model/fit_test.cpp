// Whole fits through the public interface.
#include "gplvm/fit.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "gplvm/io.hpp"
#include "reference/bound.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

FitResult fit_on_test_device(const DataView& y, FitOptions options) {
  options.device = test_device();
  return fit(y, options);
}
FitResult fit_on_test_device(const Matrix& y, const FitOptions& options) {
  return fit_on_test_device(DataView(y.view()), options);
}

Index dimensions_in_use(const Model& model) {
  return std::ranges::count_if(model.median_latent_variance(), [](double v) { return v < 0.5; });
}

class SmallFit : public ::testing::TestWithParam<Method> {
 protected:
  Matrix y = generate_data({.rows = 30, .columns = 5}).y;
  FitOptions options{.latent_dim = 3, .inducing = 7, .method = GetParam(), .max_steps = 8};
};
INSTANTIATE_TEST_SUITE_P(Methods, SmallFit, ::testing::Values(Method::collapsed, Method::svi),
                         [](const auto& info) { return std::string(to_string(info.param)); });

TEST_P(SmallFit, FindsTheStructureAndReportsTheBoundOfTheModelThatItReturns) {
  options.max_steps = 150;
  options.batch_size = GetParam() == Method::svi ? 20 : 0;
  const auto [model, summary] = fit_on_test_device(y, options);
  model.validate();
  EXPECT_EQ(summary.method, GetParam());
  EXPECT_EQ(summary.device.kind, test_device().kind);
  EXPECT_NEAR(model.elbo, static_cast<double>(reference::collapsed_bound(model, y)), 1e-5);
  EXPECT_LT(model.noise_variance[0], 0.15);  // The standardised data have variance 1.
}

TEST_P(SmallFit, FollowsTheCpuWithEitherKindOfNoise) {
  for (const bool per_column : {false, true}) {
    options.noise_per_column = per_column;
    options.device = Device::cpu();
    const Model expected = fit(y.view(), options).model;
    const Model model = fit_on_test_device(y, options).model;
    EXPECT_NEAR(model.elbo, expected.elbo, 1e-6 * std::abs(expected.elbo));
    EXPECT_EQ(std::ssize(model.noise_variance), per_column ? y.cols : 1);
  }
}

TEST_P(SmallFit, OneSeedGivesTheSameBitsAndAnotherDoesNot) {
  options.batch_size = GetParam() == Method::svi ? 12 : 0;
  const Model first = fit_on_test_device(y, options).model;
  EXPECT_EQ(fit_on_test_device(y, options).model, first);
  options.seed = 1;
  EXPECT_NE(fit_on_test_device(y, options).model.inducing, first.inducing);
}

TEST_P(SmallFit, UnitsOnlyShiftTheBound) {
  const double plain = fit_on_test_device(y, options).model.elbo;
  for (const double unit : {1e-8, 1e8}) {
    Matrix scaled = y;
    for (double& value : scaled.values) value = (value + 3) * unit;
    const double shift = static_cast<double>(y.rows * y.cols) * std::log(unit);
    EXPECT_NEAR(fit_on_test_device(scaled, options).model.elbo + shift, plain,
                1e-6 * std::abs(plain));
  }
}

TEST_P(SmallFit, BytesFloatsAndStridesGiveTheSameModel) {
  for (double& value : y.values) value = std::round(128 + 30 * value);
  const std::vector<std::uint8_t> bytes(y.values.begin(), y.values.end());
  const std::vector<float> floats(y.values.begin(), y.values.end());
  const auto model_of = [&]<class T>(const std::vector<T>& values) {
    return fit_on_test_device(MatrixView<const T>(values.data(), y.rows, 4, y.cols), options).model;
  };
  const Model expected = model_of(y.values);
  EXPECT_EQ(model_of(bytes), expected);
  EXPECT_EQ(model_of(floats), expected);
}

TEST_P(SmallFit, DegenerateDataGiveFiniteModels) {
  Matrix constant_column = y;
  for (Index n = 0; n < y.rows; ++n) constant_column(n, 2) = 0.1;
  const Matrix few_rows = generate_data({.rows = 3, .columns = 2}).y;  // M > N and Q > D
  options.noise_per_column = options.scale_per_column = true;
  options.max_steps = is_emulated() ? 8 : 300;
  for (const Matrix& data : {constant_column, few_rows, Matrix(10, 3, 4.2)}) {
    EXPECT_NO_THROW(fit_on_test_device(data, options).model.validate());
  }
}

TEST_P(SmallFit, CancellingStillGivesAWholeModel) {
  options.max_steps = 1000;
  options.on_progress = [](const Progress&) { return false; };
  const auto [model, summary] = fit_on_test_device(y, options);
  EXPECT_EQ(summary.stop_reason, StopReason::cancelled);
  EXPECT_LT(summary.steps, 50);
  EXPECT_NO_THROW(model.validate());
}

TEST(Fit, SmallDataTakeTheCpuAndTheCollapsedBound) {
  const Matrix y = generate_data({.rows = 100, .columns = 12}).y;
  const FitSummary summary = fit(y.view(), {.inducing = 20, .max_steps = 2}).summary;
  EXPECT_EQ(summary.device.kind, Device::Kind::cpu);
  EXPECT_EQ(summary.method, Method::collapsed);
}

TEST(Fit, BadInputIsRefusedByName) {
  Matrix y = generate_data({.rows = 5, .columns = 3}).y;
  const auto with = [&](const FitOptions& options) {
    return [&y, options] { fit_on_test_device(y, options); };
  };
  EXPECT_TRUE(refuses(with({.latent_dim = 0}), "latent_dim"));
  EXPECT_TRUE(refuses(with({.inducing = kMaxInducing + 1}), "inducing"));
  EXPECT_TRUE(refuses(with({.method = Method::collapsed, .batch_size = 2}), "batch_size"));
  EXPECT_TRUE(refuses(with({.tolerance = -1}), "tolerance"));
  EXPECT_TRUE(refuses(with({.threads = -1}), "threads"));
  y(3, 1) = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(refuses(with({}), "inf"));
  y = Matrix(1, 3);
  EXPECT_TRUE(refuses(with({}), "rows"));
  EXPECT_THROW(Context(Device::cuda(1000)), DeviceError);
}

class FullFit : public ::testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  }
};

TEST_F(FullFit, TheCollapsedFitKeepsThreeTrueDimensionsOfEight) {
  for (const std::uint64_t seed : {0, 1, 2}) {
    const Matrix y =
        generate_data(
            {.rows = 300, .columns = 15, .latent_dim = 3, .noise_deviation = 0.1, .seed = seed})
            .y;
    const auto [model, summary] = fit_on_test_device(y, {.latent_dim = 8, .inducing = 30});
    EXPECT_EQ(dimensions_in_use(model), 3) << "seed " << seed;
    EXPECT_EQ(summary.stop_reason, StopReason::converged);
  }
}

TEST_F(FullFit, SviFindsTheNoiseAndTheDimensions) {
  const Matrix y =
      generate_data({.rows = 4000, .columns = 30, .latent_dim = 2, .noise_deviation = 0.1}).y;
  const Model model =
      fit_on_test_device(y, {.latent_dim = 4, .inducing = 24, .batch_size = 256, .max_steps = 2000})
          .model;
  EXPECT_NEAR(std::sqrt(model.noise_in_data_units()[0]), 0.1, 0.01);
  EXPECT_EQ(dimensions_in_use(model), 2);
}

/// Five noisy sinusoids of one latent.
Matrix waves(Index rows) {
  Random random(0);
  Matrix y(rows, 5);
  for (Index n = 0; n < rows; ++n) {
    const double phase = random.uniform(-3, 3);
    for (Index d = 0; d < y.cols; ++d)
      y(n, d) = std::sin(phase + static_cast<double>(d)) + 0.05 * random.normal();
  }
  return y;
}

TEST_F(FullFit, SviWithEveryRowInTheBatchFindsTheNoise) {
  const Model model =
      fit_on_test_device(waves(60), {.latent_dim = 2, .inducing = 10, .method = Method::svi}).model;
  EXPECT_NEAR(std::sqrt(model.noise_in_data_units()[0]), 0.05, 0.015);
}

TEST_P(SmallFit, TheUnitOfTheWeightsDoesNotMatter) {
  options.device = test_device();
  const auto bound_with = [&](double weight) {
    const Matrix weights(y.rows, y.cols, weight);
    return fit({y.view(), weights.view()}, options).model.elbo;
  };
  EXPECT_NEAR(bound_with(1e-8), bound_with(1), 1e-5);
}

TEST(Fit, OneHugeColumnDoesNotMakeTheOthersLookConstant) {
  Matrix y = waves(20);
  for (Index n = 0; n < y.rows; ++n) y(n, 0) *= 1e16;
  const Model model =
      fit(y.view(), {.inducing = 5, .scale_per_column = true, .max_steps = 1}).model;
  EXPECT_LT(model.scale[1], 1);
  for (double& value : y.values) value *= 1e-190;
  EXPECT_TRUE(refuses([&] { fit(y.view()); }, "small"));
}

TEST_F(FullFit, OilFlowEndsAbove9000Nats) {
  const auto path = shared_path("data/oil_flow/train.csv");
  if (!path) GTEST_SKIP() << "the shared oil-flow data are absent";
  // Every step raises the bound, so the default fit ends above whatever it passes.
  const FitOptions options{.on_progress = [](const Progress& now) { return now.elbo < 9100; }};
  EXPECT_GT(fit_on_test_device(read_table(*path).dense(), options).model.elbo, 9000);
}

TEST_F(FullFit, QpcrIsNotExplainedAsNoise) {
  const auto path = shared_path("data/guo_qpcr/guo_qpcr.csv");
  if (!path) GTEST_SKIP() << "the shared qPCR data are absent";
  const Model model =
      fit_on_test_device(read_table(*path).dense(), {.latent_dim = 15, .inducing = 40}).model;
  EXPECT_LT(std::sqrt(model.noise_in_data_units()[0]), 0.55);
}

}  // namespace
}  // namespace gplvm::testing
