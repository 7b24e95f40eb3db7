// decode, predict, impute and score, on models written down rather than fitted.
#include "gplvm/predict.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <ostream>
#include <utility>
#include <vector>

#include "ops/bound_cases.hpp"
#include "reference/decode.hpp"
#include "support/assertions.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

enum class Form { one_spectrum, spectra, groups };

std::ostream& operator<<(std::ostream& stream, Form form) {
  constexpr const char* kNames[] = {"one_spectrum", "spectra", "groups"};
  return stream << kNames[static_cast<int>(form)];
}

/// Gives the model an inducing posterior whose covariances are about `size` times I.
void add_posterior(Model& model, Form form, double size) {
  const Index columns = std::ssize(model.offset), m = model.inducing.rows;
  Random random(9);
  model.inducing_mean = random.normal(columns, m);
  if (form != Form::groups) {
    model.basis = random.normal(m, m);
    model.spectrum = Matrix(form == Form::spectra ? columns : 1, m);
    for (double& value : model.spectrum.values)
      value = size * random.uniform(0.1, 2) / static_cast<double>(m);
    return;
  }
  model.covariances = Matrix(3, m * (m + 1) / 2);
  model.covariances.values.clear();
  for (Index group = 0; group < model.covariances.rows; ++group) {
    const Array root = to_array(random.normal(m, m));
    for (const double value : packed(product(root, transposed(root))).values) {
      model.covariances.values.push_back(size * value / static_cast<double>(m));
    }
  }
  for (Index d = 0; d < columns; ++d) model.covariance_of.push_back((2 * d + 1) % 3);
}

template <class Moments>
void expect_near(const Moments& actual, const Moments& expected, double tolerance = 1e-12) {
  EXPECT_TRUE(close_in_norm(to_array(actual.mean), to_array(expected.mean), tolerance));
  EXPECT_TRUE(close_in_norm(to_array(actual.variance), to_array(expected.variance), tolerance));
}

class Predict : public ::testing::TestWithParam<Form> {
 protected:
  Predict() { use({13, 6, 3, 5}); }

  void use(const Shape& shape) {
    const Case benign = benign_case(shape, GetParam() != Form::one_spectrum);
    model = benign.model;
    add_posterior(model, GetParam(), 0.5);
    y = with_holes(benign.y, 0.4);
    empty_row(y, 0);
  }
  Latents<const double> latents() const { return training_latents(model); }

  Context& context = test_context();
  Model model;
  Matrix y;
};

INSTANTIATE_TEST_SUITE_P(Forms, Predict,
                         ::testing::Values(Form::one_spectrum, Form::spectra, Form::groups),
                         ::testing::PrintToStringParamName());

TEST_P(Predict, DecodeMatchesTheReferenceForDistributionsAndPoints) {
  for (const Shape& shape : {Shape{1, 1, 1, 1}, Shape{13, 6, 3, 5}, Shape{5, 17, 9, 35}}) {
    SCOPED_TRACE(shape);
    use(shape);
    expect_near(decode(context, model, latents()), reference::decode(model));
    Model points = model;
    points.latent_variance = Matrix(shape.n, shape.q);
    expect_near(decode(context, model, {model.latent_mean.view()}), reference::decode(points));
  }
}

TEST_P(Predict, MeansAloneAreTheSameMeans) {
  const Gaussians decoded = decode(context, model, latents(), Wanted::means);
  EXPECT_TRUE(
      close_in_norm(to_array(decoded.mean), to_array(reference::decode(model).mean), 1e-12));
  EXPECT_EQ(decoded.variance.rows, 0);
  EXPECT_TRUE(
      close_in_norm(to_array(impute(context, model, latents(), y.view(), Wanted::means).mean),
                    to_array(impute(context, model, latents(), y.view()).mean), 1e-12));
}

TEST_P(Predict, PositionsComeInAnyOrderAndMayRepeat) {
  for (const Shape& shape :
       {Shape{13, 6, 3, 5}, Shape{is_emulated() ? 140 : many_rows(), 3, 2, 4}}) {
    use(shape);
    const Gaussians table = decode(context, model, latents());
    Random random(10);
    const auto below = [&](Index end) {
      return static_cast<Index>(random.uniform(0, static_cast<double>(end)));
    };
    std::vector<Position> positions = {{shape.n - 1, shape.d - 1}, {0, 0}, {0, 0}};
    while (positions.size() < 90) positions.push_back({below(shape.n), below(shape.d)});
    Gaussians expected{Matrix(90, 1), Matrix(90, 1)};
    for (Index i = 0; i < 90; ++i) {
      expected.mean(i, 0) = table.mean(positions[i].row, positions[i].column);
      expected.variance(i, 0) = table.variance(positions[i].row, positions[i].column);
    }
    expect_near(predict(context, model, latents(), positions), expected);
  }
}

TEST_P(Predict, NothingAskedGivesNothing) {
  EXPECT_EQ(predict(context, model, latents(), {}).mean.rows, 0);
  EXPECT_EQ(decode(context, model, {model.latent_mean.view().row_range(0, 0)}).mean,
            Matrix(0, y.cols));
}

TEST_P(Predict, VariancesNeverFallBelowTheLeastNoise) {
  // At the inducing inputs, with no jitter and no doubt left, the variance is all rounding.
  constexpr double kLeastNoise = 1e-6;
  model = benign_case({10, 10, 3, 4}, false).model;
  add_posterior(model, GetParam(), 1e-30);
  model.jitter = 0;
  model.kernel.variance[0] = 1e12;
  model.noise_variance = {kLeastNoise};
  model.scale.assign(4, 1);
  model.latent_mean = model.inducing;
  model.latent_variance = Matrix(10, 3, 1e-30);
  std::vector<Position> positions;
  for (Index n = 0; n < 10; ++n) positions.push_back({n, n % 4});
  for (const auto& at : {latents(), Latents<const double>{model.latent_mean.view()}}) {
    for (const Gaussians& result :
         {decode(context, model, at), predict(context, model, at, positions)}) {
      for (const double variance : result.variance.values) ASSERT_GE(variance, kLeastNoise);
    }
  }
}

TEST_P(Predict, ImputeKeepsObservedBitsAndPredictsTheRest) {
  y(3, 0) = -0.0;
  y(3, 1) = 1e-300;  // Would not survive being standardised.
  Gaussians expected = reference::decode(model);
  const Matrix mask = mask_of(y), filled = with_holes_filled(y, 1e30);
  const SparseMatrix sparse = to_sparse(y);
  for (const Data& data : {Data(y.view()), Data(filled.view(), mask.view()), Data(sparse.view())}) {
    const Gaussians table = impute(context, model, latents(), data);
    ASSERT_EQ(table.mean.values.size(), y.values.size());
    for (std::size_t at = 0; at < y.values.size(); ++at) {
      if (std::isnan(y.values[at])) continue;
      EXPECT_EQ(std::bit_cast<std::uint64_t>(table.mean.values[at]),
                std::bit_cast<std::uint64_t>(y.values[at]));
      EXPECT_EQ(table.variance.values[at], 0);
      expected.mean.values[at] = y.values[at];
      expected.variance.values[at] = 0;
    }
    expect_near(table, expected);
  }
}

TEST_P(Predict, ScoreMatchesAHandComputation) {
  const Gaussians table = reference::decode(model);
  // Three entries in two rows, off by 1, -2 and 2.
  Matrix data(y.rows, y.cols, kNan);
  double nlpd = 0;
  for (const auto& [at, error] : {std::pair(Position{2, 0}, 1.0), {{2, 4}, -2.0}, {{12, 3}, 2.0}}) {
    data(at.row, at.column) = table.mean(at.row, at.column) + error;
    const double variance = table.variance(at.row, at.column);
    nlpd += (std::log(2 * std::numbers::pi * variance) + error * error / variance) / 2;
  }
  const Matrix mask = mask_of(data), filled = with_holes_filled(data, 1e30);
  const SparseMatrix sparse = to_sparse(data);
  for (const Data& form :
       {Data(data.view()), Data(filled.view(), mask.view()), Data(sparse.view())}) {
    const Score result = score(context, model, latents(), form);
    EXPECT_EQ(result.entries, 3);
    expect_close(result.rmse, std::sqrt(3.0));
    expect_close(result.nlpd_per_entry, nlpd / 3);
    expect_close(result.nlpd_per_row, nlpd / 2);
  }
}

TEST_P(Predict, ScoreDividesAnEntrysNoiseByItsWeight) {
  const Gaussians table = reference::decode(model);
  Matrix weights(y.rows, y.cols);
  weights(5, 0) = 4;
  const double noise = model.noise_variance[0] * model.scale[0] * model.scale[0];
  const double variance = table.variance(5, 0) - noise + noise / 4;
  expect_close(score(context, model, latents(), {table.mean.view(), weights.view()}).nlpd_per_entry,
               std::log(2 * std::numbers::pi * variance) / 2);
}

TEST_P(Predict, BadArgumentsAreRefusedByName) {
  for (const Position& outside : {Position{-1, 0}, {y.rows, 0}, {0, -1}, {0, y.cols}}) {
    EXPECT_TRUE(refuses([&] { predict(context, model, latents(), {&outside, 1}); }, "positions"));
  }
  for (const auto& wrong :
       {std::pair(Matrix(y.rows + 1, y.cols), "latents"), {Matrix(y.rows, y.cols - 1), "data"}}) {
    const Data data = wrong.first.view();
    EXPECT_TRUE(refuses([&] { impute(context, model, latents(), data); }, wrong.second));
    EXPECT_TRUE(refuses([&] { score(context, model, latents(), data); }, wrong.second));
  }
  const auto expect_latents_refused = [&](const Embedding& given, const char* name) {
    EXPECT_TRUE(refuses([&] { decode(context, model, given.as_latents()); }, name));
  };
  expect_latents_refused({Matrix(2, 4), Matrix(2, 4)}, "mean");
  expect_latents_refused({Matrix(2, 3, kNan), Matrix(2, 3)}, "mean");
  expect_latents_refused({Matrix(2, 3), Matrix(3, 3)}, "variance");
  expect_latents_refused({Matrix(2, 3), Matrix(2, 3, -1)}, "variance");
}

TEST_P(Predict, BadPosteriorsAreRefusedByName) {
  const auto expect_refused = [&](const char* name, void (*spoil)(Model&)) {
    Model spoilt = model;
    spoil(spoilt);
    EXPECT_TRUE(refuses([&] { decode(context, spoilt, latents()); }, name));
  };
  expect_refused("inducing_mean", [](Model& given) { given.inducing_mean = {}; });
  if (GetParam() == Form::groups) {
    expect_refused("covariance_of", [](Model& given) { given.covariance_of[2] = 3; });
    expect_refused("covariance_of", [](Model& given) { given.covariance_of.pop_back(); });
    expect_refused("covariances", [](Model& given) { given.covariances = Matrix(3, 36); });
  } else {
    expect_refused("basis", [](Model& given) { given.basis = Matrix(6, 5); });
    expect_refused("spectrum", [](Model& given) { given.spectrum = Matrix(2, 6, 1); });
    expect_refused("spectrum", [](Model& given) { given.spectrum(0, 1) = -1; });
  }
}

TEST(WideModel, ColumnsTakenInBlocksGiveWhatTheyGiveAlone) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  // More packed covariances than the library holds at once.
  constexpr Shape kShape{3, 64, 3, 8100};
  Model wide = benign_case(kShape, false).model;
  add_posterior(wide, Form::groups, 0.5);
  const std::vector<Index> chosen = {0, 4001, kShape.d - 1};
  Model narrow = wide;
  narrow.inducing_mean = Matrix(3, kShape.m);
  narrow.offset = narrow.scale = {0, 0, 0};
  narrow.covariance_of = {0, 0, 0};
  for (Index d = 0; d < 3; ++d) {
    std::copy_n(wide.inducing_mean.view().row(chosen[d]), kShape.m, &narrow.inducing_mean(d, 0));
    narrow.offset[d] = wide.offset[chosen[d]];
    narrow.scale[d] = wide.scale[chosen[d]];
    narrow.covariance_of[d] = wide.covariance_of[chosen[d]];
  }
  Context& context = test_context();
  const Gaussians expected = decode(context, narrow, training_latents(narrow));
  const Gaussians table = decode(context, wide, training_latents(wide));
  Gaussians picked = expected;
  Matrix data(kShape.n, kShape.d, kNan);
  for (Index n = 0; n < kShape.n; ++n) {
    for (Index d = 0; d < 3; ++d) {
      picked.mean(n, d) = table.mean(n, chosen[d]);
      picked.variance(n, d) = table.variance(n, chosen[d]);
      data(n, chosen[d]) = expected.mean(n, d);
    }
  }
  expect_near(picked, expected);

  const SparseMatrix sparse = to_sparse(data);
  EXPECT_NEAR(score(context, wide, training_latents(wide), sparse.view()).nlpd_per_entry,
              score(context, narrow, training_latents(narrow), expected.mean.view()).nlpd_per_entry,
              1e-10);
  expect_near(transform(context, wide, sparse.view()),
              transform(context, narrow, expected.mean.view()), 1e-6);
}

}  // namespace
}  // namespace gplvm::testing
