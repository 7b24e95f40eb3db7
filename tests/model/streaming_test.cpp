// Data and latents that stay on the host must give the bits of resident ones.
#include "model/latent_search.hpp"
#include "model/small_problem.hpp"
#include "model/validation.hpp"
#include "support/trainings.hpp"

namespace gplvm::testing {
namespace {

class Streaming : public EveryTraining {
 protected:
  void SetUp() override {
    if (test_device().kind == Device::Kind::cpu) GTEST_SKIP() << "the CPU reads data in place";
  }

  void expect_the_resident_bits(const Data& data) {
    options.resident_bytes = 0;
    const auto [expected, resident] = fit(data, options);
    EXPECT_FALSE(resident.streamed);
    // Room for SVI's latents alone, and then for nothing.
    for (const std::size_t bytes : {std::size_t{48} * y.rows, std::size_t{1}}) {
      options.resident_bytes = bytes;
      const auto [model, summary] = fit(data, options);
      EXPECT_TRUE(summary.streamed);
      EXPECT_EQ(model, expected) << bytes;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Streaming, ::testing::ValuesIn(kTrainingCases),
                         ::testing::PrintToStringParamName());

TEST_P(Streaming, ChangesNoBit) {
  options.max_steps = 4;
  const std::vector<float> floats(y.values.begin(), y.values.end());
  Random random(1);
  const Matrix weights = draw(random, y.rows, 5, 0.5, 2);
  expect_the_resident_bits(
      {MatrixView<const float>(floats.data(), y.rows, 5, y.cols),
       GetParam().hole_share > 0 ? weights.view() : MatrixView<const double>()});
}

TEST_P(Streaming, ChangesNoBitOfTheSearchForLatents) {
  options.max_steps = 2;
  const Model model = fit(y.view(), options).model;
  DataSurvey survey = survey_for(model, y.view());
  survey.weighted = true;
  const auto means_with = [&](std::size_t room) {
    const Observations observations(test_context().backend(), y.view(), survey,
                                    standardization_of(model), room);
    EXPECT_EQ(observations.streamed(), room == 1);
    Embedding found{Matrix(y.rows, model.latent_dim()), Matrix(y.rows, model.latent_dim())};
    search_latents(model, observations, {}, std::vector(y.rows, false), Latent::bayesian, found);
    return found.mean;
  };
  EXPECT_EQ(means_with(1), means_with(std::size_t{1} << 30));
}

TEST_P(Streaming, ChangesNoBitOverManyChunksWithAPilotAndABreak) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  use_rows(many_rows());
  if (options.method == Method::svi) options.batch_size = y.rows / 3;
  options.max_steps = 12;
  expect_the_resident_bits(y.view());
  fit(y.view(), cancelled_at(17));
  EXPECT_EQ(fit(y.view(), resuming()).model, fit(y.view(), options).model);
}

}  // namespace
}  // namespace gplvm::testing
