// collapsed_bound on data with holes or weights.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "ops/bound_cases.hpp"
#include "support/assertions.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

constexpr Shape kShape{23, 6, 2, 5};

Case holed_case(const Shape& shape = kShape, bool noise_per_column = true) {
  Case holed = benign_case(shape, noise_per_column);
  holed.y = with_holes(holed.y, 0.35);
  if (shape.n > 2) empty_row(holed.y, 1);
  if (shape.d > 2) fill_column(holed.y, 1, kNan);
  return holed;
}

double bound_of(const Model& model, const Data& data) {
  return collapsed_bound(test_context(), model, data);
}

/// Checks the holes as NaN, as weights and as absent entries.
void expect_bound_in_every_form(const Case& holed, double expected, double allowed = 0) {
  if (allowed == 0) allowed = 1e-12 * std::abs(expected);
  EXPECT_NEAR(holed.bound(), expected, allowed) << "NaN";
  const Case weighted{holed.model, with_holes_filled(holed.y, 3), mask_of(holed.y)};
  EXPECT_NEAR(weighted.bound(), expected, allowed) << "weights";
  EXPECT_NEAR(bound_of(holed.model, to_sparse(holed.y).view()), expected, allowed) << "sparse";
}

class MaskedBoundSizes : public ::testing::TestWithParam<Shape> {};

TEST_P(MaskedBoundSizes, MatchReference) {
  for (const bool noise_per_column : {false, true}) {
    SCOPED_TRACE(noise_per_column ? "a noise per column" : "one noise");
    const Case holed = holed_case(GetParam(), noise_per_column);
    expect_bound_in_every_form(holed, holed.expected());
  }
}

constexpr Shape kShapes[] = {
    {6, 1, 1, 1}, {11, 5, 3, 7}, {4, 9, 6, 2}, {35, 4, 17, 70}, {9, 33, 4, 3}};

INSTANTIATE_TEST_SUITE_P(, MaskedBoundSizes, ::testing::ValuesIn(kShapes),
                         ::testing::PrintToStringParamName());

TEST(MaskedBound, SpansSeveralRowChunks) {
  Case holed = holed_case({many_rows(), 3, 2, 2});
  if (is_emulated()) holed.y = with_holes(holed.y, 0.9);  // Each sparse entry is slow there.
  expect_bound_in_every_form(holed, holed.expected());
}

TEST(MaskedBound, WithNoHolesIsTheCompleteBound) {
  const Case complete = benign_case(kShape, true);
  expect_bound_in_every_form(complete, complete.bound());
}

TEST(MaskedBound, MaskedValuesDoNotLeak) {
  const Case holed = holed_case();
  const auto with = [&](double filler) {
    return Case{holed.model, with_holes_filled(holed.y, filler), mask_of(holed.y)}.bound();
  };
  for (const double filler : kFillers) EXPECT_EQ(with(filler), with(3)) << filler;
}

TEST(MaskedBound, NanIsMissingUnderAWeightInAPatternAndAsFloat) {
  Case holed = holed_case();
  for (double& value : holed.y.values) value = static_cast<float>(value);
  const double expected = holed.expected();
  expect_close(Case{holed.model, holed.y, Matrix(kShape.n, kShape.d, 1)}.bound(), expected);

  SparseMatrix every_entry = to_sparse(Matrix(kShape.n, kShape.d));
  every_entry.values = holed.y.values;
  expect_close(bound_of(holed.model, every_entry.view()), expected);

  const std::vector<float> floats(holed.y.values.begin(), holed.y.values.end());
  expect_close(bound_of(holed.model, MatrixView(floats.data(), kShape.n, kShape.d)), expected);
}

TEST(MaskedBound, IsTheSumOverColumnsWhoseMasksDifferOnlyInTheMiddle) {
  // Equal in their counts and in their first and last 64 rows. Equal ones are not adjacent.
  const std::vector<Index> hole_of_column = {70, 71, 70, 75, 71, 70};
  for (const bool noise_per_column : {false, true}) {
    Case all = benign_case({150, 4, 2, std::ssize(hole_of_column)}, noise_per_column);
    for (Index d = 0; d < all.y.cols; ++d) all.y(hole_of_column[d], d) = kNan;

    Case one = all;
    one.y = Matrix(all.y.rows, all.y.cols, kNan);
    const double divergence = -one.expected();
    double sum = -divergence;
    for (Index d = 0; d < all.y.cols; ++d) {
      for (Index n = 0; n < all.y.rows; ++n) one.y(n, d) = all.y(n, d);
      sum += one.expected() + divergence;
      fill_column(one.y, d, kNan);
    }
    expect_bound_in_every_form(all, sum);
  }
}

TEST(MaskedBound, EachWeightFollowsItsEntry) {
  // Columns that share their holes must not be taken to share their weights.
  for (Case given : {holed_case(), benign_case(kShape, false)}) {
    Random random(4);
    given.weights = Matrix(kShape.n, kShape.d);
    for (double& weight : given.weights.values) weight = std::pow(10, random.uniform(-4, 4));
    const double expected = given.expected();
    expect_close(given.bound(), expected);

    Matrix wider(kShape.n, kShape.d + 3, kNan);
    const MatrixView<double> strided = wider.view().col_range(1, kShape.d);
    for (Index n = 0; n < kShape.n; ++n) {
      for (Index d = 0; d < kShape.d; ++d) strided(n, d) = given.weights(n, d);
    }
    expect_close(bound_of(given.model, {given.y.view(), strided}), expected);
  }
}

TEST(MaskedBound, IllConditionedCase) {
  Case hard = ill_conditioned_case();
  hard.y = with_holes(hard.y, 0.3);
  expect_bound_in_every_form(hard, hard.expected(), kIllConditionedTolerance);
}

TEST(MaskedBound, BadDataAreRefusedByName) {
  Case given = benign_case({4, 3, 2, 5}, false);
  for (const double weight : {-1.0, kNan, kInfinity}) {
    given.weights = Matrix(4, 5, 1);
    given.weights(2, 3) = weight;
    EXPECT_TRUE(refuses([&] { given.bound(); }, "weights")) << weight;
  }
  given.weights = Matrix(5, 4, 1);
  EXPECT_TRUE(refuses([&] { given.bound(); }, "weights"));

  const auto expect_refused = [&](const PatternFault& fault) {
    SparseMatrix sparse = to_sparse(given.y);
    fault.spoil(sparse);
    EXPECT_TRUE(refuses([&] { bound_of(given.model, sparse.view()); }, fault.blamed));
  };
  for (const PatternFault& fault : kPatternFaults) {
    SCOPED_TRACE(&fault - kPatternFaults);
    expect_refused(fault);
  }
  expect_refused({"values", [](SparseMatrix& s) { s.values.pop_back(); }});
  expect_refused({"inf", [](SparseMatrix& s) { s.values[3] = kInfinity; }});
  expect_refused({"data", [](SparseMatrix& s) { s.cols += 1; }});
}

}  // namespace
}  // namespace gplvm::testing
