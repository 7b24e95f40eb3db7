// A seeded sample of the combinations of choices, each through everything that a user does.
#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "gplvm/io.hpp"
#include "gplvm/predict.hpp"
#include "support/assertions.hpp"
#include "support/models.hpp"
#include "support/threads_as_workers.hpp"
#include "support/variants.hpp"

namespace gplvm::testing {
namespace {

using enum Latent;
using enum Likelihood;

/// Every pair of a latent mode and a likelihood, with the other choices drawn at random.
std::vector<Variant> sample_variants() {
  const std::vector<std::string> kernels{
      "rbf",      "rbf + linear + bias",       "matern12", "matern32(1) * rq(2)",
      "matern52", "periodic(1) + rbf + white", "linear"};
  Random random(2);
  const auto pick = [&](std::size_t count) {
    return static_cast<int>(random.uniform(0, static_cast<double>(count)));
  };
  std::vector<Variant> variants;
  for (const Latent latent : {point, map, bayesian, full, encoder}) {
    for (const Likelihood likelihood :
         {gaussian, gaussian, bernoulli, poisson, negative_binomial, student_t}) {
      Variant variant{latent, likelihood, kernels[pick(kernels.size())],
                      static_cast<Holes>(pick(3))};
      const auto perhaps = [&](const char* extra, bool allowed) {
        if (pick(3) == 0 && allowed) variant.extras += extra;
      };
      const bool real = likelihood == gaussian || likelihood == student_t;
      perhaps("prior ", latent != point);
      perhaps("time ", latent != point && latent != encoder);
      perhaps("covariate ", true);
      perhaps("uncertain ", variant.has("covariate"));
      perhaps("offset ", true);
      perhaps("exposure ", likelihood == poisson || likelihood == negative_binomial);
      perhaps("effects ", real);
      perhaps("noises ", real || likelihood == negative_binomial);
      perhaps("windows ", variant.kernel == "rbf");
      variants.push_back(variant);
    }
  }
  variants.push_back({bayesian, gaussian, "matern52", Holes::none, "regression"});
  variants.push_back({bayesian, poisson, "rbf", Holes::dense, "regression uncertain"});
  return variants;
}

class Combinations : public ::testing::TestWithParam<Variant> {
 protected:
  ~Combinations() override { std::filesystem::remove(file); }
  std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("gplvm-" + std::to_string(std::random_device()()));
};
INSTANTIATE_TEST_SUITE_P(, Combinations, ::testing::ValuesIn(sample_variants()));

TEST_P(Combinations, TheTestDeviceAgreesWithTheCpu) {
  if (test_device().kind == Device::Kind::cpu) GTEST_SKIP() << "it is the CPU";
  VariantProblem problem(GetParam());
  problem.options.max_steps = 1;
  const double elbo = fit(problem.data(), problem.options).model.elbo;
  problem.options.device = Device::cpu();
  const Model model = fit(problem.data(), problem.options).model;
  // Adam's first step has the same length however small the gradient, and so magnifies rounding.
  EXPECT_NEAR(elbo, model.elbo, 1e-3 * std::abs(elbo));
  if (is_emulated() && GetParam().kernel.size() > 8) return;  // Too slow to emulate.
  Context cpu;
  const Embedding latents = transform(cpu, model, problem.data());
  const double expected = score(cpu, model, latents.as_latents(), problem.data()).nlpd_per_row;
  const Embedding found = transform(test_context(), model, problem.data());
  EXPECT_NEAR(score(test_context(), model, found.as_latents(), problem.data()).nlpd_per_row,
              expected, 1e-3);
}

TEST_P(Combinations, TrainingRaisesTheBoundAndNewRowsAreExplained) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  VariantProblem problem(GetParam(), 90, 16);
  problem.options.inducing = 10;
  problem.options.encoder_width = 16;
  problem.options.max_steps = 1;
  const double start = fit(problem.data(), problem.options).model.elbo;
  problem.options.max_steps = 240;
  problem.options.batch_size = GetParam().has("offset") ? 45 : 0;
  const Model model = fit(problem.data(), problem.options).model;
  EXPECT_GT(model.elbo, start);
  save_model(file, model);
  EXPECT_EQ(load_model(file), model);

  Context& context = test_context();
  const Embedding found = transform(context, model, problem.data());
  const Score trained = score(context, model, training_latents(model), problem.data());
  const Score embedded = score(context, model, found.as_latents(), problem.data());
  EXPECT_LT(embedded.nlpd_per_entry, trained.nlpd_per_entry + 0.15);

  EXPECT_TRUE(
      close_in_norm(to_array(decode(context, model, found.as_latents(), Wanted::means).mean),
                    to_array(decode(context, model, found.as_latents()).mean), 1e-10));

  // Against the same rows with nothing known of their latents.
  Embedding unknown = found;
  for (Index n = 0; n < unknown.mean.rows; ++n)
    std::fill_n(&unknown.mean(n, 0), unknown.mean.cols, 0);
  EXPECT_LT(embedded.rmse, 0.95 * score(context, model, unknown.as_latents(), problem.data()).rmse);
}

void expect_three_threads_to_agree_with_one(const Variant& variant, Method method) {
  if (test_device().kind != Device::Kind::cpu) GTEST_SKIP() << "it is not the CPU";
  VariantProblem problem(variant, 331, 5);  // Enough rows for each thread to take its own.
  problem.options.method = method;
  problem.options.batch_size = method == Method::svi ? 310 : 0;
  problem.options.max_steps = 2;
  problem.options.threads = 1;
  const Model model = fit(problem.data(), problem.options).model;
  problem.options.threads = 3;
  EXPECT_NEAR(fit(problem.data(), problem.options).model.elbo, model.elbo,
              1e-6 * std::abs(model.elbo));
  Context one(Device::cpu(), {.threads = 1}), three(Device::cpu(), {.threads = 3});
  EXPECT_TRUE(close_in_norm(to_array(transform(three, model, problem.data()).mean),
                            to_array(transform(one, model, problem.data()).mean), 1e-6));
  EXPECT_TRUE(close_in_norm(to_array(decode(three, model, training_latents(model)).variance),
                            to_array(decode(one, model, training_latents(model)).variance), 1e-10));
}

TEST_P(Combinations, ThreeThreadsAgreeWithOne) {
  expect_three_threads_to_agree_with_one(GetParam(), Method::svi);
}

TEST(ClosedForms, ThreeThreadsAgreeWithOne) {
  for (const Method method : {Method::collapsed, Method::svi}) {
    for (const Holes holes : {Holes::none, Holes::dense, Holes::sparse})
      expect_three_threads_to_agree_with_one({bayesian, gaussian, "rbf", holes}, method);
  }
}

TEST_P(Combinations, AResumedFitEndsInTheSameBits) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  VariantProblem problem(GetParam());
  FitOptions& options = problem.options;
  options.max_steps = 32;
  const Model expected = fit(problem.data(), options).model;
  options.checkpoint = {.path = file, .resume = true};
  options.on_progress = [](const Progress& progress) { return progress.step < 12; };
  EXPECT_EQ(fit(problem.data(), options).summary.stop_reason, StopReason::cancelled);
  options.on_progress = nullptr;
  EXPECT_EQ(fit(problem.data(), options).model, expected);
}

TEST_P(Combinations, TwoWorkersLearnAsOneDoes) {
  if (is_emulated()) GTEST_SKIP() << "the harness emulates one stream";
  Variant dense = GetParam();
  if (dense.holes == Holes::sparse) dense.holes = Holes::dense;
  VariantProblem problem(dense, 60, 8);
  problem.options.max_steps = 40;
  problem.options.threads = 1;
  const Model alone = fit(problem.data(), problem.options).model;
  run_workers({20, 40}, [&](const Workers& workers, Index first, Index count) {
    Data own = problem.y.view().row_range(first, count);
    own.rows = problem.data().rows.row_range(first, count);
    FitOptions options = problem.options;
    options.workers = workers;
    const Model joint = fit(own, options).model;
    if (workers.rank > 0) return;
    joint.validate();
    // Workers draw other samples than one does.
    EXPECT_NEAR(joint.elbo, alone.elbo,
                is_point(dense.latent) && !dense.has("uncertain") ? 0.5 : 0.1 * 60 * 8);
  });
}

TEST(Combination, WithNoMeaningIsRefusedWithItsReason) {
  const auto refusal = [](const Variant& variant,
                          const std::function<void(FitOptions&)>& change = {}) {
    VariantProblem problem(variant);
    if (change) change(problem.options);
    try {
      fit(problem.data(), problem.options);
    } catch (const InvalidArgument& error) {
      return std::string(error.what());
    }
    return std::string("no refusal");
  };
  using ::testing::HasSubstr;
  const auto collapse = [](FitOptions& options) { options.method = Method::collapsed; };
  EXPECT_THAT(refusal({point, gaussian, "rbf", {}, "prior"}), HasSubstr("point latents"));
  EXPECT_THAT(refusal({point, gaussian, "rbf", {}, "time"}), HasSubstr("point latents"));
  EXPECT_THAT(refusal({encoder, gaussian, "rbf", {}, "time"}), HasSubstr("one row at a time"));
  EXPECT_THAT(refusal({encoder, gaussian, "rbf", {}, "regression"}), HasSubstr("no latent"));
  EXPECT_THAT(refusal({map, gaussian, "rbf", {}, "exposure"}), HasSubstr("exposure is for"));
  EXPECT_THAT(refusal({map, poisson, "rbf", {}, "noises"}), HasSubstr("no noise"));
  EXPECT_THAT(refusal({map, poisson, "rbf", {}, "effects"}), HasSubstr("exposure"));
  EXPECT_THAT(refusal({map, gaussian, "matern32", {}, "windows"}), HasSubstr("rbf"));
  EXPECT_THAT(refusal({map, bernoulli}, collapse),
              HasSubstr("bernoulli likelihood has no closed form"));
  EXPECT_THAT(refusal({full}, collapse), HasSubstr("no closed form"));
  EXPECT_THAT(refusal({bayesian, gaussian, "matern32"}, collapse), HasSubstr("no closed form"));
  EXPECT_THAT(refusal({}, [](FitOptions& o) { o.latent_dim = 0; }), HasSubstr("covariates"));
  EXPECT_THAT(refusal({}, [](FitOptions& o) { o.time_scale = 1; }), HasSubstr("time"));
  EXPECT_THAT(refusal({}, [](FitOptions& o) { o.degrees_of_freedom = 2; }), HasSubstr("over 2"));
  EXPECT_THAT(refusal({},
                      [](FitOptions& o) {
                        o.start.lengthscale = {1, 2, 3};
                      }),
              HasSubstr("start.lengthscale"));
}

}  // namespace
}  // namespace gplvm::testing
