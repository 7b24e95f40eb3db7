#include <gmock/gmock.h>

#include <numbers>

#include "formulas/catalogues/likelihoods.hpp"
#include "gplvm/predict.hpp"
#include "model/likelihood.hpp"
#include "support/variants.hpp"

namespace gplvm::testing {
namespace {

using enum Likelihood;
using Real = long double;

/// From the textbook's forms.
Real log_density(Likelihood likelihood, const LikelihoodInputs& in, Real f) {
  const Real y = in.y;
  const Real beta = in.beta;
  const Real nu = in.degrees_of_freedom;
  const Real mean = std::exp(f);
  if (likelihood == bernoulli) return -std::log1p(y == 1 ? 1 / mean : mean);
  if (likelihood == poisson) return y * f - mean - std::lgamma(y + 1);
  if (likelihood == negative_binomial) {
    return std::lgamma(y + beta) - std::lgamma(beta) - std::lgamma(y + 1) +
           beta * std::log(beta / (beta + mean)) + y * std::log(mean / (beta + mean));
  }
  return std::lgamma((nu + 1) / 2) - std::lgamma(nu / 2) +
         std::log(beta / (nu * std::numbers::pi)) / 2 -
         (nu + 1) / 2 * std::log1p(beta * (y - f) * (y - f) / nu);
}

template <class G>
Real normal_mean(ValueMoments f, G g) {
  constexpr int kHalf = 20000;
  Real total = 0;
  for (int i = -kHalf; i <= kHalf; ++i) {
    const Real z = Real{10} * i / kHalf;
    total += g(f.mean + z * std::sqrt(f.variance)) * std::exp(-z * z / 2);
  }
  return total * 10 / kHalf / std::sqrt(2 * std::numbers::pi);
}

struct Entry {
  Likelihood likelihood;
  LikelihoodInputs inputs;
  ValueMoments f;
};
constexpr Entry kEntries[] = {{bernoulli, {1, 1, 4}, {-0.7, 0.5}},
                              {bernoulli, {0, 1, 4}, {30, 0.1}},
                              {poisson, {0, 1, 4}, {-3, 0.4}},
                              {poisson, {1e5, 1, 4}, {11, 0.3}},
                              {negative_binomial, {7, 2.5, 4}, {1.2, 0.3}},
                              {negative_binomial, {0, 1e5, 4}, {0.5, 0.1}},
                              {negative_binomial, {1e5, 0.01, 4}, {9, 0.2}},
                              {student_t, {0.4, 9, 4}, {0.1, 0.02}},
                              {student_t, {25, 9, 2.5}, {0.1, 0.5}}};

TEST(Likelihoods, ExpectationsAndPredictiveDensitiesMatchFineIntegration) {
  for (const Entry& entry : kEntries) {
    SCOPED_TRACE(::testing::Message() << to_string(entry.likelihood) << " at " << entry.inputs.y);
    const auto at = [&](Real f) { return log_density(entry.likelihood, entry.inputs, f); };
    double value = kNan;
    Likelihoods::with(static_cast<int>(entry.likelihood), [&]<class L> {
      value = expected_log_density<4>(L{entry.inputs}, entry.f.mean, entry.f.variance).value;
    });
    EXPECT_NEAR(value, normal_mean(entry.f, at), 1e-6);
    EXPECT_NEAR(log_predictive_density(entry.likelihood, entry.inputs, entry.f),
                std::log(normal_mean(entry.f, [&](Real f) { return std::exp(at(f)); })), 1e-5);
  }
}

TEST(Likelihoods, PredictiveMomentsOfCountsAreThoseOfALogNormalRate) {
  const double mean = std::exp(1 + 0.3 / 2);
  const double spread = mean * mean * std::expm1(0.3);
  const ValueMoments counts = predictive_moments(negative_binomial, {0, 5, 4}, {1, 0.3});
  EXPECT_NEAR(counts.mean, mean, 1e-9);
  EXPECT_NEAR(counts.variance, mean + spread + (mean * mean + spread) / 5, 1e-6);
  EXPECT_NEAR(predictive_moments(poisson, {0, 5, 4}, {1, 0.3}).variance, mean + spread, 1e-6);
}

TEST(Likelihoods, ValuesThatAreNotCountsAreRefusedWithTheirPosition) {
  for (const double value : {-1.0, 2.5}) {
    VariantProblem problem({.likelihood = poisson});
    problem.y(3, 2) = value;
    EXPECT_THAT([&] { fit(problem.data(), problem.options); },
                ::testing::ThrowsMessage<InvalidArgument>(::testing::HasSubstr("(3, 2)")));
  }
}

class TrainedLikelihoods : public ::testing::Test {
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  }
};

TEST_F(TrainedLikelihoods, ZeroAndAHundredThousandInOneColumnTrain) {
  for (const Likelihood likelihood : {poisson, negative_binomial}) {
    VariantProblem problem({.likelihood = likelihood}, 60, 6);
    for (Index n = 0; n < 60; ++n) problem.y(n, 0) = problem.generated.latents(n, 0) > 0 ? 1e5 : 0;
    problem.options.inducing = 12;
    problem.options.max_steps = 600;
    const auto [model, summary] = fit(problem.data(), problem.options);
    EXPECT_NE(summary.stop_reason, StopReason::no_further_progress);
    const Gaussians rows = decode(test_context(), model, training_latents(model));
    Index right = 0;
    for (Index n = 0; n < 60; ++n)
      right += (rows.mean(n, 0) > 1e3) == (problem.y(n, 0) > 0) ? 1 : 0;
    EXPECT_GE(right, 54) << to_string(likelihood);
  }
}

TEST_F(TrainedLikelihoods, SeparableLabelsKeepThePosteriorDefinite) {
  const Matrix x = Random(1).normal(2000, 1);
  Matrix labels = x;
  for (double& value : labels.values) value = value > 0 ? 1 : 0;
  Data data = labels.view();
  data.rows.covariates = x.view();
  const auto after = [&](Index steps) {
    return fit(data, {.latent_dim = 0,
                      .inducing = 10,
                      .likelihood = bernoulli,
                      .max_steps = steps,
                      .device = test_device()})
        .model;
  };
  // A fit starts with natural-gradient steps of length one.
  EXPECT_GT(std::ranges::min(after(1).spectrum.values), 0);
  const Model model = after(300);
  EXPECT_GT(std::ranges::min(model.spectrum.values), 0);
  EXPECT_LT(score(test_context(), model, training_latents(model), data).nlpd_per_entry, 0.05);
}

TEST_F(TrainedLikelihoods, StudentTIgnoresOutliersThatBendAGaussianFit) {
  const auto error = [](Likelihood likelihood) {
    VariantProblem problem({.likelihood = likelihood, .extras = "regression"}, 300, 3);
    for (std::size_t i = 0; i < problem.y.values.size(); i += 20) problem.y.values[i] += 8;
    problem.options.inducing = 20;
    problem.options.max_steps = 500;
    const Model model = fit(problem.data(), problem.options).model;
    return score(test_context(), model, training_latents(model), problem.whole.view()).rmse;
  };
  EXPECT_LT(error(student_t), 0.3 * error(gaussian));
}

TEST_F(TrainedLikelihoods, SparseCountsFitLikeDenseOnesAndExposureScalesPredictions) {
  VariantProblem problem({.likelihood = poisson, .extras = "exposure"}, 40, 6);
  const Model model = fit(problem.data(), problem.options).model;
  Matrix without_zeros = problem.y;
  std::ranges::replace(without_zeros.values, 0, kNan);
  SparseMatrix counts = to_sparse(without_zeros);
  counts.absent_is_zero = true;
  Data data = problem.data();
  data.values = counts.view();
  EXPECT_EQ(fit(data, problem.options).model, model);

  RowLatents latents = training_latents(model);
  const double before = decode(test_context(), model, latents).mean(0, 0);
  Matrix doubled = model.row_offset;
  doubled(0, 0) += std::numbers::ln2;
  latents.offset = doubled.view();
  EXPECT_NEAR(decode(test_context(), model, latents).mean(0, 0), 2 * before, 1e-9);
}

}  // namespace
}  // namespace gplvm::testing
