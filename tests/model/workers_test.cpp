// Several workers, here threads, with uneven shares of the rows.
#include "model/row_sample.hpp"
#include "model/small_problem.hpp"
#include "support/assertions.hpp"
#include "support/threads_as_workers.hpp"
#include "support/trainings.hpp"

namespace gplvm::testing {
namespace {

const std::vector<Index> kShardings[] = {{31}, {9, 22}, {1, 17, 0, 13}};

void expect_near(const std::vector<double>& actual, const std::vector<double>& expected,
                 double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance * (1 + std::abs(expected[i]))) << i;
}

class SeveralWorkers : public EveryTraining {
 protected:
  SeveralWorkers() {
    options.threads = 1;
    // The harness emulates one stream.
    if (is_emulated()) options.device = Device::cpu();
  }

  /// The first worker's result.
  FitResult fit_with(const std::vector<Index>& sizes, const FitOptions& common) const {
    std::vector<FitResult> results(sizes.size());
    run_workers(sizes, [&](const Workers& workers, Index first, Index count) {
      FitOptions own = common;
      own.workers = workers;
      if (workers.rank + 1 < workers.count) own.on_progress = nullptr;  // One can cancel for all.
      results[workers.rank] = fit(y.view().row_range(first, count), own);
    });
    for (std::size_t rank = 1; rank < sizes.size(); ++rank) {
      EXPECT_EQ(results[rank].model.inducing, results[0].model.inducing);
      EXPECT_EQ(results[rank].model.latent_mean.rows, sizes[rank]);
    }
    results[0].model.validate();
    return results[0];
  }
};
INSTANTIATE_TEST_SUITE_P(, SeveralWorkers, ::testing::ValuesIn(kTrainingCases),
                         ::testing::PrintToStringParamName());

TEST_P(SeveralWorkers, GiveTheCollapsedBoundAndGradientOfOne) {
  const Model model = arbitrary_model(y.rows, y.cols, 3, 5, options.noise_per_column ? y.cols : 1);
  OnDevice whole(model, y.view());
  const std::vector<double> expected = whole.collapsed_gradient();
  const double bound = whole.evaluate();
  for (const std::vector<Index>& sizes : kShardings) {
    run_workers(sizes, [&](const Workers& workers, Index first, Index count) {
      std::vector<Index> rows(count);
      std::iota(rows.begin(), rows.end(), first);
      Model own = model;
      own.latent_mean = copy_rows(model.latent_mean.view(), rows);
      own.latent_variance = copy_rows(model.latent_variance.view(), rows);
      std::vector<double> own_expected(&expected[0], &expected[whole.layout.global_count()]);
      for (const ConstView array : whole.layout.row_arrays(expected.data()))
        own_expected.insert(own_expected.end(), array.row(first), array.row(first + count));

      Context context(options.device, {.threads = 1});
      OnDevice part(own, y.view().row_range(first, count), workers, context.backend());
      expect_near(part.collapsed_gradient(), own_expected, 1e-10);
      EXPECT_NEAR(part.evaluate(), bound, 1e-12 * std::abs(bound));
    });
  }
}

TEST_P(SeveralWorkers, FollowOneWhenEveryStepSeesEveryRow) {
  if (options.covariance == Covariance::shared_basis) GTEST_SKIP() << "workers draw other samples";
  if (options.method == Method::svi) options.batch_size = y.rows;
  options.scale_per_column = true;
  const Model expected = fit(y.view(), options).model;
  for (const std::vector<Index>& sizes : kShardings) {
    const Model model = fit_with(sizes, options).model;
    expect_near(model.scale, expected.scale, 1e-14);
    expect_near(flatten(model), flatten(expected), 1e-6);
    expect_near(model.elbo_trace, expected.elbo_trace, 1e-8);
  }
}

TEST_P(SeveralWorkers, LearnAsWellAsOne) {
  if (is_emulated()) GTEST_SKIP() << "the CPU's run covers it";
  use_rows(200);
  options.inducing = 12;
  options.max_steps = 300;
  if (options.method == Method::svi) options.batch_size = 50;
  EXPECT_NEAR(fit_with({30, 170}, options).model.elbo, fit(y.view(), options).model.elbo,
              0.1 * static_cast<double>(y.view().size()));
}

TEST_P(SeveralWorkers, ResumeToTheSameBitsOrWithAnotherNumber) {
  fit_with(kShardings[1], cancelled_at(4));
  EXPECT_EQ(fit_with(kShardings[1], resuming()).model, fit_with(kShardings[1], options).model);

  // With every row in each step, the number of workers changes only rounding and samples.
  std::filesystem::remove(checkpoint);
  if (options.method == Method::svi) options.batch_size = y.rows;
  const Model unbroken = fit_with(kShardings[1], options).model;
  fit_with(kShardings[1], cancelled_at(4));
  const bool sampled = options.covariance == Covariance::shared_basis;
  for (const std::vector<Index>& sizes : {kShardings[0], kShardings[2]}) {
    const auto [model, summary] = fit_with(sizes, resuming());
    EXPECT_TRUE(summary.resumed);
    EXPECT_EQ(model.elbo_trace[3], unbroken.elbo_trace[3]);
    EXPECT_NEAR(model.elbo, unbroken.elbo, 0.1 * static_cast<double>(y.view().size()));
    if (!sampled) expect_near(flatten(model), flatten(unbroken), 1e-6);
  }
}

TEST_P(SeveralWorkers, ShareAPilotFit) {
  if (is_emulated() || options.method != Method::svi) GTEST_SKIP() << "slow, and for SVI";
  use_rows(20001);
  options.batch_size = 8000;
  options.max_steps = 12;
  const auto [model, summary] = fit_with({1, 15000, 5000}, options);
  EXPECT_GT(summary.pilot_rows, 0);
  EXPECT_NEAR(model.elbo, fit(y.view(), options).model.elbo,
              0.02 * static_cast<double>(y.view().size()));
}

// The figure in docs/large-data.md.
TEST(Workers, AnSviStepSumsOnlyStatisticsAndGlobalGradients) {
  constexpr Index kColumns = 7, kDims = 3, kInducing = 5;
  for (const Index rows : {400, 4000}) {
    const Matrix y = generate_data({.rows = rows, .columns = kColumns}).y;
    std::vector<Index> summed{0};  // Between reports.
    FitOptions options{.latent_dim = kDims,
                       .inducing = kInducing,
                       .batch_size = 10,
                       .max_steps = 205,
                       .device = Device::cpu()};
    options.workers.sum = [&](std::span<double> values) { summed.back() += std::ssize(values); };
    options.on_progress = [&](const Progress&) { return summed.push_back(0), true; };
    fit(y.view(), options);
    // Eight groups have 25 steps, and the ninth has 5.
    EXPECT_EQ(summed.at(7) - summed.at(8), 20 * (kInducing * (kInducing + kColumns) +
                                                 (kInducing + 1) * kDims + 3 * kColumns + 3));
  }
}

TEST(Workers, ThatDisagreeAreAllRefused) {
  const Matrix y = generate_data({.rows = 10, .columns = 3}).y;
  run_workers({5, 5}, [&](const Workers& workers, Index first, Index count) {
    const ConstView own = y.view().row_range(first, count);
    EXPECT_TRUE(
        refuses([&] { fit(own, {.inducing = 3 + workers.rank, .workers = workers}); }, "inducing"));
    EXPECT_TRUE(
        refuses([&] { fit(own.col_range(0, 2 + workers.rank), {.workers = workers}); }, "columns"));
  });
  EXPECT_TRUE(refuses([&] { fit(y.view(), {.workers = {.count = 2}}); }, "workers"));
}

}  // namespace
}  // namespace gplvm::testing
