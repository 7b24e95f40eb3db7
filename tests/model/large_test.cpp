// What only a large table shows.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "backend/backend.hpp"
#include "formulas/permutation.hpp"
#include "gplvm/fit.hpp"
#include "gplvm/predict.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

class LargeTable : public ::testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  }
};

TEST_F(LargeTable, AnEpochVisitsEachRowOnceAndStaysInFewRunsAtATime) {
  constexpr Index kRows = 2 * EpochOrder::kMostWindowRows + 12345;
  Backend& backend = test_context().backend();
  const Buffer<Index> on_device(backend, 1, kRows);
  backend.shuffle(on_device.data, kRows, 5);
  const std::vector<Index> order = backend.to_host(on_device.data, kRows);
  std::vector<char> seen(kRows);
  for (const Index row : order) seen.at(row) = 1;
  EXPECT_EQ(std::ranges::count(seen, 1), kRows);
  EXPECT_EQ(order.back(), EpochOrder(kRows, 5)(kRows - 1));

  const auto parts_touched = [&](Index places, Index part_rows) {
    std::set<Index> parts;
    for (Index place = 0; place < places; ++place) parts.insert(order[place] / part_rows);
    return std::ssize(parts);
  };
  EXPECT_EQ(parts_touched(1024, divide_up(kRows, 20)), 20);
  EXPECT_LT(parts_touched(kRows / 4, 32), kRows / 32 * 2 / 5);  // A full shuffle would touch all.
}

TEST_F(LargeTable, TheDefaultFitFindsTheNoiseAndPrunesWithFewVisitsPerRow) {
  Matrix y =
      generate_data({.rows = 30'000, .columns = 20, .lengthscale = 3, .noise_deviation = 0.1}).y;
  const auto [model, summary] =
      fit(y.view(), {.latent_dim = 4, .inducing = 24, .device = test_device()});
  EXPECT_GT(summary.pilot_rows, 0);
  EXPECT_NEAR(std::sqrt(model.noise_in_data_units()[0]), 0.1, 0.002);
  EXPECT_NEAR(score(test_context(), model, training_latents(model), y.view()).rmse, 0.095, 0.002);
  const std::vector<double> variances = model.median_latent_variance();
  EXPECT_EQ(std::ranges::count_if(variances, [](double v) { return v > 0.95; }), 2);
}

TEST_F(LargeTable, RowsThatNoStepVisitsHaveANeighboursLatentOrIfEmptyThePrior) {
  Matrix y = generate_data({.rows = 20'001, .columns = 12, .lengthscale = 3}).y;
  for (Index n = 0; n < 10; ++n) empty_row(y, n);
  const SparseMatrix sparse = to_sparse(y);
  const Model model = fit(sparse.view(), {.latent_dim = 3,
                                          .inducing = 12,
                                          .batch_size = 1,
                                          .max_steps = 60,
                                          .device = test_device()})
                          .model;
  EXPECT_LT(score(test_context(), model, training_latents(model), sparse.view()).rmse, 0.08);
  for (Index at = 0; at < 10 * 3; ++at) {
    EXPECT_NEAR(model.latent_mean.values[at], 0, 1e-6);
    EXPECT_NEAR(model.latent_variance.values[at], 1, 1e-6);
  }
}

// The rows lie far apart in memory that is otherwise never touched.
TEST_F(LargeTable, OffsetsBeyond32BitsGiveTheSameModel) {
  constexpr Index kRows = 40, kColumns = 5, kStride = Index{1} << 27;
  void* memory = mmap(nullptr, kRows * kStride, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const MatrixView<std::uint8_t> far(static_cast<std::uint8_t*>(memory), kRows, kColumns, kStride);
  Matrix near = generate_data({.rows = kRows, .columns = kColumns}).y;
  for (Index n = 0; n < kRows; ++n) {
    for (Index d = 0; d < kColumns; ++d)
      near(n, d) = far(n, d) = static_cast<std::uint8_t>(128 + 30 * near(n, d));
  }
  const FitOptions options{.latent_dim = 2,
                           .inducing = 5,
                           .batch_size = 16,
                           .max_steps = 8,
                           .device = test_device(),
                           .resident_bytes = 1 << 20};
  EXPECT_EQ(fit(far, options).model, fit(near.view(), options).model);
  munmap(memory, kRows * kStride);
}

}  // namespace
}  // namespace gplvm::testing
