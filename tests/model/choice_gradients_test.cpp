// The gradient of every choice against differences, and closed forms against sampling.
#include <gtest/gtest.h>

#include "model/sampled_bound.hpp"
#include "model/side_information.hpp"
#include "model/small_problem.hpp"
#include "support/variants.hpp"

namespace gplvm::testing {
namespace {

using enum Latent;
using enum Likelihood;

/// A briefly trained model, so that no parameter is at a special value, with its bounds in reach.
struct Trained {
  explicit Trained(const Variant& variant, bool sampled)
      : problem(variant),
        model(train()),
        layout(layout_of(model)),
        observations(backend, problem.data(), survey(sampled), standardization_of(model)),
        side(backend, problem.data().rows, model.time_scale),
        setting{backend,
                observations,
                layout,
                1e-3,
                side.inputs(),
                model.likelihood,
                model.degrees_of_freedom},
        flat(flatten(model)),
        parameters(to_device(backend, flat)),
        gradient(backend, 1, layout.size()) {}

  Model train() const {
    FitOptions options = problem.options;
    options.device = Device::cpu();
    return fit(problem.data(), options).model;
  }
  DataSurvey survey(bool sampled) const {
    DataSurvey result = survey_data(problem.data());
    result.weighted = result.weighted || sampled;
    return result;
  }
  std::unique_ptr<ClosedFormBound> closed_form() const {
    if (!observations.survey().weighted) return std::make_unique<CompleteBound>(setting);
    std::vector<Index> groups(layout.columns);
    std::iota(groups.begin(), groups.end(), 0);
    return std::make_unique<MaskedBound>(setting, groups);
  }

  /// Along a random direction within [first, end), by extrapolated differences.
  template <class Value>
  void expect_slope(const std::vector<double>& claimed, Index first, Index end, Value value,
                    double tolerance) {
    const std::vector<double> direction = draw(random, end - first, -1, 1);
    const auto at = [&](double step) {
      std::vector<double> moved = flat;
      for (Index i = first; i < end; ++i) moved[i] += step * direction[i - first];
      backend.from_host(parameters.data, moved);
      return value();
    };
    constexpr double kStep = 1e-4;
    const double slope =
        (8 * (at(kStep) - at(-kStep)) - at(2 * kStep) + at(-2 * kStep)) / (12 * kStep);
    EXPECT_NEAR(
        std::inner_product(direction.begin(), direction.end(), claimed.begin() + first, 0.0), slope,
        tolerance * (1 + std::abs(slope)))
        << "parameters " << first << " to " << end;
  }
  /// Where the blocks of the flat vector start and end.
  std::vector<Index> blocks(bool with_rows) const {
    std::vector<Index> ends{0,
                            layout.first_lengthscale(),
                            layout.signal_variance(),
                            layout.first_weight(),
                            layout.first_noise(),
                            layout.global_count()};
    if (with_rows)
      ends.insert(ends.end(), {ends.back() + layout.rows * layout.dims, layout.size()});
    ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
    return ends;
  }

  Backend& backend = test_context().backend();
  Random random{3};
  VariantProblem problem;
  Model model;
  ParameterLayout layout;
  Observations observations;
  SideInformation side;
  BoundSetting setting;
  std::vector<double> flat;
  Buffer<> parameters;
  Buffer<> gradient;
};

class CollapsedChoices : public ::testing::TestWithParam<Variant> {};
INSTANTIATE_TEST_SUITE_P(, CollapsedChoices,
                         ::testing::ValuesIn(std::vector<Variant>{
                             {point},
                             {map, gaussian, "matern32 + linear", Holes::none, "noises"},
                             {map, gaussian, "rq(1) * periodic(2) + linear + white", Holes::dense,
                              "prior offset"},
                             {map, gaussian, "rbf", Holes::sparse, "time windows effects"},
                             {point, gaussian, "rbf", Holes::dense, "covariate uncertain"},
                             {bayesian, gaussian, "rbf", Holes::dense, "prior time covariate"},
                             {bayesian, gaussian, "matern12", Holes::none, "regression"},
                             {bayesian, gaussian, "rbf", Holes::none, "regression uncertain"},
                             {bayesian, gaussian, "linear + bias + white"},
                             {bayesian, gaussian, "rbf + linear", Holes::none, "noises"},
                             {bayesian, gaussian, "linear(2-3) + rbf(1-2) + linear(1-2) + bias",
                              Holes::none, "covariate"}}));

TEST_P(CollapsedChoices, TheGradientIsTheSlopeOfTheBound) {
  Trained on(GetParam(), false);
  const auto bound = on.closed_form();
  bound->collapsed(on.parameters.data);
  bound->collapsed_gradient(on.gradient.data);
  const std::vector<double> gradient = on.backend.to_host(on.gradient.data, on.gradient.cols);
  const std::vector<Index> ends = on.blocks(true);
  for (std::size_t i = 1; i < ends.size(); ++i) {
    on.expect_slope(
        gradient, ends[i - 1], ends[i], [&] { return bound->collapsed(on.parameters.data); }, 1e-6);
  }
}

/// Full-batch steps with the draws of start_svi, so that the bound is one fixed function.
struct Stepping : Trained {
  explicit Stepping(const Variant& variant) : Trained(variant, true) {
    bound.set_parameters(parameters.data);
    bound.start_svi({0, layout.rows});
  }
  double step(double latent_rate = 0, Index draw_number = -1, bool move_posterior = false) {
    backend.from_host(clock.data, std::vector{SviClock{.step = draw_number,
                                                       .statistics_rate = 0.2,
                                                       .latent_rate = latent_rate,
                                                       .sampled_rate = latent_rate,
                                                       .spread_rate = latent_rate}});
    bound.set_parameters(parameters.data);
    bound.svi_pass({0, layout.rows}, clock.data, parameters.data, gradient.data);
    bound.evaluate(value.data);
    bound.noise_gradient(gradient.data);
    if (move_posterior) bound.update_posterior(clock.data);
    return backend.to_host(value.data, 1)[0] + observations.log_jacobian();
  }

  SampledBound bound{setting, 1};
  Buffer<SviClock> clock{backend, 1, 1};
  Buffer<> value{backend, 1, 1};
};

class SampledChoices : public ::testing::TestWithParam<Variant> {};
INSTANTIATE_TEST_SUITE_P(
    , SampledChoices,
    ::testing::ValuesIn(std::vector<Variant>{
        {bayesian, gaussian, "matern52 * linear + bias", Holes::dense, "noises offset"},
        {full, gaussian, "rbf", Holes::sparse, "prior time windows"},
        {encoder, gaussian, "rbf", Holes::dense, "prior covariate uncertain"},
        {encoder, poisson, "rbf + linear", Holes::sparse, "exposure"},
        {map, bernoulli, "rbf", Holes::dense, "offset"},
        {full, negative_binomial, "rq", Holes::none, "noises exposure"},
        {bayesian, student_t, "rbf", Holes::sparse, "effects"},
        {bayesian, negative_binomial, "matern32", Holes::none, "regression"}}));

TEST_P(SampledChoices, TheGlobalsGradientIsTheSlopeOfTheEstimate) {
  Stepping on(GetParam());
  on.step();
  const std::vector<double> gradient =
      on.backend.to_host(on.gradient.data, on.layout.global_count());
  const std::vector<Index> ends = on.blocks(false);
  for (std::size_t i = 1; i < ends.size(); ++i)
    on.expect_slope(
        gradient, ends[i - 1], ends[i], [&] { return on.step(); }, 1e-6);
}

TEST_P(SampledChoices, LatentStepsEndWhereTheSlopeVanishes) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  Stepping on(GetParam());
  for (int step = 0; step < 3000; ++step) on.step(0.3);
  on.flat = on.backend.to_host(on.parameters.data, on.parameters.cols);
  const Index first = on.layout.global_count();
  on.expect_slope(
      std::vector<double>(on.flat.size()), first, first + on.layout.rows * on.layout.mean_width(),
      [&] { return on.step(); }, 1e-4);
}

class BothForms : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, BothForms,
                         ::testing::Values("rbf", "linear + bias + white",
                                           "rbf(1) + linear + bias"));

// The mean of sampled points' statistics, from the kernel's own values.
TEST_P(BothForms, SamplingGivesTheClosedFormsStatistics) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  Trained on({.kernel = GetParam()}, false);
  std::ranges::fill(on.model.latent_variance.values, 0.3);
  const auto statistics = [&](const Model& model) {
    CompleteBound bound({on.backend, on.observations, layout_of(model), 1e-3});
    on.backend.from_host(on.parameters.data, flatten(model));
    bound.collapsed(on.parameters.data);
    return on.backend.to_host(bound.statistics()).values;
  };
  const std::vector<double> expected = statistics(on.model);
  constexpr int kDraws = 4000;
  std::vector<double> mean(expected.size());
  std::vector<double> squares(expected.size());
  for (int k = 0; k < kDraws; ++k) {
    Model sample = on.model;
    sample.latent = point;
    for (double& x : sample.latent_mean.values) x += std::sqrt(0.3) * on.random.normal();
    const std::vector<double> values = statistics(sample);
    for (std::size_t i = 0; i < mean.size(); ++i) {
      mean[i] += values[i] / kDraws;
      squares[i] += std::pow(values[i] - expected[i], 2) / kDraws;
    }
  }
  for (std::size_t i = 0; i < mean.size(); ++i)
    EXPECT_NEAR(mean[i], expected[i], 4.5 * std::sqrt(squares[i] / kDraws) + 1e-9) << i;
}

TEST_P(BothForms, SampledStepsSettleAtTheCollapsedBound) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  Trained exact({.kernel = GetParam()}, false);
  const double collapsed = exact.closed_form()->collapsed(exact.parameters.data);
  Stepping on({.kernel = GetParam()});
  for (Index step = 0; step < 100; ++step) on.step(0, step, true);
  constexpr Index kDraws = 2000;
  double mean = 0;
  for (Index step = 0; step < kDraws; ++step) mean += on.step(0, step) / kDraws;
  // q(v) keeps a little of its last draws' noise, which can only lower the bound.
  EXPECT_LT(mean, collapsed + 0.2);
  EXPECT_GT(mean, collapsed - 1.5);
}

}  // namespace
}  // namespace gplvm::testing
