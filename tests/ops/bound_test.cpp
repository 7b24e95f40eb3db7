// collapsed_bound against the reference, on benign and on ill-conditioned models.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "gplvm/fit.hpp"
#include "gplvm/io.hpp"
#include "ops/bound_cases.hpp"
#include "reference/bound.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/models.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

class BoundSizes : public ::testing::TestWithParam<Shape> {};

TEST_P(BoundSizes, MatchReferenceWithSharedAndSeparateNoise) {
  for (const bool noise_per_column : {false, true}) {
    SCOPED_TRACE(noise_per_column ? "a noise per column" : "one noise");
    const Case benign = benign_case(GetParam(), noise_per_column);
    expect_close(benign.bound(), benign.expected());
  }
}

constexpr Shape kShapes[] = {{1, 1, 1, 1},    {11, 5, 3, 7},   {4, 9, 6, 2},
                             {67, 33, 10, 3}, {35, 7, 17, 70}, {13, 70, 2, 4}};

INSTANTIATE_TEST_SUITE_P(, BoundSizes, ::testing::ValuesIn(kShapes),
                         ::testing::PrintToStringParamName());

TEST(Bound, SpansSeveralRowChunks) {
  const Case benign = benign_case({many_rows(), 3, 2, 2}, true);
  expect_close(benign.bound(), benign.expected());
}

template <class T>
void expect_same_from_strided(const Case& given) {
  const Index stride = given.y.cols + 3;
  std::vector<T> storage(given.y.rows * stride, std::numeric_limits<T>::max());
  const MatrixView<T> view(storage.data(), given.y.rows, given.y.cols, stride);
  for (Index n = 0; n < view.rows; ++n) {
    for (Index d = 0; d < view.cols; ++d) view(n, d) = static_cast<T>(given.y(n, d));
  }
  expect_close(collapsed_bound(test_context(), given.model, MatrixView<const T>(view)),
               given.expected());
}

TEST(Bound, ReadsStridedDataOfEveryType) {
  Case counts = benign_case({23, 6, 2, 5}, false);
  Random random(3);
  for (double& value : counts.y.values) value = std::floor(random.uniform(0, 256));
  expect_same_from_strided<double>(counts);
  expect_same_from_strided<float>(counts);
  expect_same_from_strided<std::uint8_t>(counts);
}

TEST(Bound, HugeOffsetsCancelBeforeAnySum) {
  Case shifted = benign_case({23, 6, 2, 5}, false);
  for (double& value : shifted.y.values) value += 1e9;
  for (double& offset : shifted.model.offset) offset += 1e9;
  expect_close(shifted.bound(), shifted.expected());
}

TEST(Bound, RefusesWhatDoesNotFitTheModel) {
  const auto expect_refused = [](const std::string& name, void (*spoil)(Case&)) {
    Case spoilt = benign_case({6, 3, 2, 4}, false);
    spoil(spoilt);
    EXPECT_TRUE(refuses([&] { spoilt.bound(); }, name));
  };
  expect_refused("data", [](Case& given) { given.y = Matrix(7, 4); });
  expect_refused("data", [](Case& given) { given.y = Matrix(6, 5); });
  expect_refused("noise_variance", [](Case& given) { given.model.noise_variance = {1, 1}; });
  expect_refused("noise_variance", [](Case& given) { given.model.noise_variance = {0}; });
  expect_refused("latent_variance", [](Case& given) { given.model.latent_variance(2, 1) = -1; });
  expect_refused("lengthscale", [](Case& given) { given.model.kernel.lengthscale[1] = 0; });
  expect_refused("scale", [](Case& given) { given.model.scale[3] = 0; });
}

TEST(Bound, IllConditionedCaseThatThePlainFormMisses) {
  Case hard = ill_conditioned_case();
  const double expected = hard.expected();
  EXPECT_NEAR(hard.bound(), expected, kIllConditionedTolerance);

  const double plain =
      reference::collapsed_bound<double>(hard.model, hard.y, {}, reference::Whitening::after_sum);
  // Negated, because the plain form may also fail outright with NaN.
  EXPECT_FALSE(std::abs(plain - expected) < 100 * kIllConditionedTolerance) << plain - expected;

  // Another order of the inducing points changes only rounding, which shows the reference's own.
  std::vector<double>& inducing = hard.model.inducing.values;
  std::rotate(inducing.begin(), inducing.begin() + 17 * hard.model.inducing.cols, inducing.end());
  EXPECT_NEAR(hard.expected(), expected, kIllConditionedTolerance / 50);

  hard.model.noise_variance.resize(hard.y.cols, 0.004);
  EXPECT_NEAR(hard.bound(), hard.expected(), kIllConditionedTolerance) << "a noise per column";
}

Array read_array(const std::filesystem::path& path) {
  const Table table = read_table(path);
  const auto view = std::get<MatrixView<const double>>(table.dense());
  auto array = Array::filled(view.rows, view.cols);
  for (Index i = 0; i < view.rows; ++i) std::copy_n(view.row(i), view.cols, &array(i, 0));
  return array;
}

TEST(Bound, ConvergedOilFlowModel) {
  const auto folder = shared_path("reference/oil_converged");
  const auto data = shared_path("data/oil_flow/train.csv");
  if (!folder || !data) GTEST_SKIP() << "no oil-flow files; set GPLVM_SHARED_DIR";

  Arrays parameters;
  for (const std::string name :
       {"mean", "variance", "inducing", "lengthscale", "signal_variance", "noise_variance"}) {
    parameters[name] = read_array(*folder / (name + ".npy"));
  }
  const Matrix y = to_matrix(read_array(*data));
  Case oil{to_model(parameters, y.cols), y};
  oil.model.jitter = 1e-8 / oil.model.kernel.variance[0];
  for (Index n = 0; n < y.rows; ++n) {
    for (Index d = 0; d < y.cols; ++d) oil.model.offset[d] += y(n, d) / static_cast<double>(y.rows);
  }

  constexpr double kRecorded = 8502.980651;  // Computed elsewhere in 80-bit arithmetic.
  EXPECT_NEAR(oil.bound(), kRecorded, kIllConditionedTolerance);
  EXPECT_NEAR(oil.expected(), kRecorded, kIllConditionedTolerance);
}

}  // namespace
}  // namespace gplvm::testing
