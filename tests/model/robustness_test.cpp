// Awkward tables end in a finite model or a clear error, and what cannot fit is refused at once.
#include <gmock/gmock.h>

#include "gplvm/predict.hpp"
#include "support/variants.hpp"

namespace gplvm::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct AwkwardProblem {
  explicit AwkwardProblem(std::uint64_t seed) : random(seed) {
    const Index rows = pick(2, 60);
    y = generate_data(
            {.rows = rows, .columns = pick(1, 12), .latent_dim = pick(1, 3), .seed = seed})
            .y;
    options = {.latent_dim = pick(1, 6),
               .inducing = pick(1, 20),
               .latent = static_cast<Latent>(chance(0.5) ? 2 : pick(0, 4)),
               .kernel = std::array{"rbf", "rbf + linear + bias",
                                    "matern32"}[chance(0.6) ? 0 : pick(1, 2)],
               .likelihood = static_cast<Likelihood>(chance(0.7) ? 0 : pick(1, 4)),
               .encoder_width = 8,
               .batch_size = chance(0.3) ? pick(1, rows) : 0,
               .max_steps = pick(1, 120),
               .device = test_device(),
               .threads = 1,
               .seed = seed};
    if (options.likelihood == Likelihood::gaussian || options.likelihood == Likelihood::student_t) {
      options.noise_per_column = chance(0.3);
      options.scale_per_column = chance(0.3);
      const bool mixed = chance(0.3);
      double scale = magnitude();
      for (Index d = 0; d < y.cols; ++d, scale = mixed ? magnitude() : scale) {
        const double offset = chance(0.2) ? 1e3 * scale : 0;
        for (Index n = 0; n < rows; ++n) y(n, d) = offset + scale * y(n, d);
      }
    } else {
      const double factor = options.likelihood != Likelihood::bernoulli && chance(0.3) ? 1e4 : 1;
      for (double& value : y.values) value = factor * draw_value(options.likelihood, value, random);
    }
    const Index distinct = chance(0.4) ? pick(1, rows) : rows;
    for (Index n = distinct; n < rows; ++n) std::copy_n(&y(n % distinct, 0), y.cols, &y(n, 0));
    y = with_holes(y, std::array{0.0, 0.0, 0.3, 0.7, 0.9, 0.99}[pick(0, 5)], seed);
  }

  Index pick(Index low, Index high) {
    return low + static_cast<Index>(random.uniform(0, static_cast<double>(high - low + 1)));
  }
  bool chance(double share) { return random.uniform() < share; }
  double magnitude() { return std::pow(10, random.uniform(-8, 8)); }

  Random random;
  Matrix y;
  FitOptions options;
};

TEST(Robustness, AThousandAwkwardFitsEndInAFiniteModelUnlessNothingIsObserved) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  // Opening a GPU for each fit takes far longer than the fit.
  const std::uint64_t fits = test_device().kind == Device::Kind::cpu ? 1000 : 100;
  for (std::uint64_t seed = 0; seed < fits; ++seed) {
    const AwkwardProblem problem(seed);
    const Matrix& y = problem.y;
    if (std::ranges::all_of(y.values, [](double value) { return std::isnan(value); })) {
      EXPECT_THAT([&] { fit(y.view(), problem.options); },
                  ThrowsMessage<InvalidArgument>(HasSubstr("observed entry")));
      continue;
    }
    EXPECT_NO_THROW({
      const Model model = fit(y.view(), problem.options).model;
      model.validate();
      const Gaussians table = decode(test_context(), model, training_latents(model));
      EXPECT_TRUE(std::ranges::all_of(table.mean.values, [](double v) { return std::isfinite(v); }))
          << seed;
    }) << "seed "
       << seed;
  }
}

TEST(Robustness, AFitThatCannotFitInMemoryIsRefusedWithWhatItNeeds) {
  const SparseMatrix wide{
      .cols = kMaxColumns, .row_starts = {0, 1, 2}, .columns = {0, 5}, .values = {1, 2}};
  EXPECT_THAT([&] { fit(wide.view(), {.inducing = 2048, .device = test_device()}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("GB"), HasSubstr("fewer inducing"))));
}

TEST(Robustness, SizesPastTheLimitsAreRefused) {
  const SparseMatrix wide{
      .cols = kMaxColumns + 1, .row_starts = {0, 1, 2}, .columns = {0, 5}, .values = {1, 2}};
  EXPECT_THAT([&] { fit(wide.view()); }, ThrowsMessage<InvalidArgument>(HasSubstr("columns")));
  const Matrix y = generate_data({.rows = 5}).y;
  EXPECT_THROW(fit(y.view(), {.latent_dim = kMaxLatentDim + 1}), InvalidArgument);
  EXPECT_THROW(fit(y.view(), {.inducing = kMaxInducing + 1}), InvalidArgument);
}

TEST(Robustness, EqualInducingInputsHugeLengthscalesAndNoNoiseDoNotEndARun) {
  const Matrix y = generate_data({.rows = 20, .columns = 3}).y;
  const Matrix same(4, 2, 0.5);
  for (const Method method : {Method::collapsed, Method::svi}) {
    FitOptions options{
        .latent_dim = 2, .inducing = 4, .method = method, .max_steps = 6, .device = test_device()};
    options.start = {.inducing = same.view(), .lengthscale = {1e4, 1e4}, .noise_variance = {1e-12}};
    const auto [model, summary] = fit(y.view(), options);
    model.validate();
    EXPECT_EQ(summary.steps, 6);
  }
}

TEST(Robustness, ThousandsOfColumnsCollapseNoVarianceAndThrowNothingAway) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  // Three true dimensions in two leave errors far above the starting noise, and so huge gradients.
  const Matrix y = generate_data({.rows = 300, .columns = 5000}).y;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Model model = fit(y.view(), {.latent_dim = 2,
                                       .inducing = 30,
                                       .max_steps = 100,
                                       .device = test_device(),
                                       .seed = seed})
                            .model;
    EXPECT_GT(std::ranges::min(model.latent_variance.values), 1e-10) << seed;
    for (const Matrix* points : {&model.latent_mean, &model.inducing}) {
      const auto [least, most] = std::ranges::minmax(points->values);
      EXPECT_LT(most - least, 12) << seed;
    }
  }
}

}  // namespace
}  // namespace gplvm::testing
