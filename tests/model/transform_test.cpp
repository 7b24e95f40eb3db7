// The latents of new rows, each with its own holes.
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <ostream>

#include "gplvm/fit.hpp"
#include "gplvm/predict.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

constexpr Index kTrainingRows = 120;
constexpr Index kEmptyRow = 2;

Matrix rows_of(const Matrix& table, Index first, Index count) {
  Matrix part(count, table.cols);
  part.values.assign(table.view().row(first), table.view().row(first + count));
  return part;
}

/// What the model was fitted to, which decides the form of its inducing posterior.
enum class Origin { complete, holes, shared_basis };

std::ostream& operator<<(std::ostream& stream, Origin origin) {
  constexpr const char* kNames[] = {"complete", "holes", "shared_basis"};
  return stream << kNames[static_cast<int>(origin)];
}

class Transform : public ::testing::TestWithParam<Origin> {
 protected:
  Transform() { empty_row(fresh, kEmptyRow); }

  /// Fitted once, and on the CPU, since the fit is not what is tested.
  const Model& model() const {
    static std::map<Origin, Model> models;
    if (!models.contains(GetParam())) {
      FitOptions options{.latent_dim = 2,
                         .inducing = is_emulated() ? 6 : 14,
                         .max_steps = 150,
                         .device = Device::cpu()};
      if (GetParam() == Origin::shared_basis) {
        options.covariance = Covariance::shared_basis;
        options.max_steps = 400;
      }
      models[GetParam()] = fit(training.view(), options).model;
    }
    return models.at(GetParam());
  }

  /// Checks `part` against the rows of `all` from `first` on.
  static void expect_same_rows(const Embedding& part, const Embedding& all, Index first = 0) {
    for (Index n = 0; n < part.mean.rows; ++n) {
      for (Index q = 0; q < all.mean.cols; ++q) {
        EXPECT_NEAR(part.mean(n, q), all.mean(first + n, q), 1e-6) << "row " << first + n;
        EXPECT_NEAR(part.variance(n, q), all.variance(first + n, q), 1e-6) << "row " << first + n;
      }
    }
  }

  Context& context = test_context();
  const Index new_rows = is_emulated() ? 4 : 50;
  const Matrix table = generate_data({.rows = kTrainingRows + 50, .columns = 12}).y;
  const Matrix training =
      with_holes(rows_of(table, 0, kTrainingRows), GetParam() == Origin::complete ? 0 : 0.25);
  const Matrix truth = rows_of(table, kTrainingRows, new_rows);
  Matrix fresh = with_holes(truth, 0.3, 12);
};

INSTANTIATE_TEST_SUITE_P(Origins, Transform,
                         ::testing::Values(Origin::complete, Origin::holes, Origin::shared_basis),
                         ::testing::PrintToStringParamName());

TEST_P(Transform, ARowGetsTheSameLatentAloneInABatchAndInAnyForm) {
  const Model before = model();
  const Embedding all = transform(context, model(), fresh.view());
  ASSERT_EQ(all.mean.rows, new_rows);
  expect_same_rows({Matrix(1, 2, 0), Matrix(1, 2, 1)}, all, kEmptyRow);
  expect_same_rows(transform(context, model(), to_sparse(fresh).view()), all);
  for (Index n = 1; n < new_rows; n += 7) {
    expect_same_rows(transform(context, model(), fresh.view().row_range(n, 1)), all, n);
  }
  EXPECT_EQ(model(), before);
  if (is_emulated()) return;

  const Matrix mask = mask_of(fresh), filled = with_holes_filled(fresh, 1e30);
  expect_same_rows(transform(context, model(), {filled.view(), mask.view()}), all);
  // A complete row has to get the same latent whether or not its neighbours have holes.
  Matrix mixed = fresh;
  for (Index d = 0; d < truth.cols; ++d) mixed(0, d) = truth(0, d);
  expect_same_rows(transform(context, model(), truth.view().row_range(0, 1)),
                   transform(context, model(), mixed.view()));
}

TEST_P(Transform, CompleteRowsGetTheSameLatentsThroughPerEntryWeights) {
  const Matrix ones(truth.rows, truth.cols, 1);
  Model changed = model();
  for (const Latent latent : {Latent::bayesian, Latent::map}) {
    changed.latent = latent;
    if (is_point(latent)) std::ranges::fill(changed.latent_variance.values, 0);
    expect_same_rows(transform(context, changed, truth.view()),
                     transform(context, changed, {truth.view(), ones.view()}));
  }
}

TEST_P(Transform, RowsInLaterChunksGetTheSameLatents) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  const Index copies = test_device().kind == Device::Kind::cpu ? 50 : 800;
  Matrix many(copies * new_rows, fresh.cols);
  for (std::size_t at = 0; at < many.values.size(); ++at) {
    many.values[at] = fresh.values[at % fresh.values.size()];
  }
  const Embedding once = transform(context, model(), fresh.view());
  const Embedding all = transform(context, model(), to_sparse(many).view());
  for (const Index copy : {copies / 2, copies - 1}) expect_same_rows(once, all, copy * new_rows);
}

TEST_P(Transform, DoesAboutAsWellAsTheTrainingLatents) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  const Embedding again = transform(context, model(), training.view());
  const Score trained = score(context, model(), training_latents(model()), training.view());
  const Score found = score(context, model(), again.as_latents(), training.view());
  EXPECT_LT(found.rmse, 1.05 * trained.rmse);
  EXPECT_LT(found.nlpd_per_entry, trained.nlpd_per_entry + 0.05);
}

TEST_P(Transform, PredictsTheHolesOfNewRows) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  Matrix hidden = truth;
  for (std::size_t at = 0; at < hidden.values.size(); ++at) {
    if (!std::isnan(fresh.values[at])) hidden.values[at] = kNan;
  }
  empty_row(hidden, kEmptyRow);
  const Embedding prior{Matrix(new_rows, 2, 0), Matrix(new_rows, 2, 1)};
  const Embedding found = transform(context, model(), fresh.view());
  EXPECT_LT(score(context, model(), found.as_latents(), hidden.view()).rmse,
            0.35 * score(context, model(), prior.as_latents(), hidden.view()).rmse);
}

TEST_P(Transform, BadDataAreRefusedByName) {
  const auto with = [&](const Data& data) {
    return [this, data] { transform(context, model(), data); };
  };
  const Matrix narrow(2, truth.cols - 1), negative(truth.rows, truth.cols, -1);
  EXPECT_TRUE(refuses(with(narrow.view()), "data"));
  EXPECT_TRUE(refuses(with({truth.view(), negative.view()}), "weights"));
  SparseMatrix sparse = to_sparse(truth);
  sparse.columns.back() += 1;
  EXPECT_TRUE(refuses(with(sparse.view()), "columns"));
  fresh(1, 1) = kInfinity;
  EXPECT_TRUE(refuses(with(fresh.view()), "inf"));
}

}  // namespace
}  // namespace gplvm::testing
