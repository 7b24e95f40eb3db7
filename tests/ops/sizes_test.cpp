// Values and gradients at sizes that fill, straddle and miss every tile and chunk.
#include <algorithm>
#include <sstream>
#include <string>
#include <tuple>

#include "ops/operation_suite.hpp"
#include "support/assertions.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

// Rows are tiled by 16 to 128 and inducing points by 4 to 32. Q has its own path up to 4, 8, 12
// and 16, and another above.
constexpr Shape kShapes[] = {{0, 5, 3, 2},      {1, 1, 1, 1},    {1, 33, 3, 2},   {2, 2, 4, 1},
                             {40, 1, 10, 3},    {15, 3, 7, 3},   {16, 4, 10, 4},  {17, 5, 13, 5},
                             {31, 7, 16, 2},    {32, 8, 17, 9},  {33, 9, 35, 1},  {63, 13, 64, 3},
                             {64, 31, 1, 7},    {65, 32, 4, 33}, {127, 33, 3, 2}, {128, 17, 8, 8},
                             {129, 12, 12, 70}, {257, 6, 5, 2},  {5, 63, 9, 2},   {9, 64, 2, 1},
                             {18, 65, 10, 12},  {3, 40, 35, 2},  {6, 34, 16, 3},  {4, 128, 4, 2},
                             {7, 137, 7, 5},    {2, 261, 1, 2},  {3, 6, 100, 2}};

class Sizes : public ::testing::TestWithParam<std::tuple<Operation, Shape>> {};

TEST_P(Sizes, MatchReference) {
  const auto& [operation, shape] = GetParam();
  expect_matches_reference(operation,
                           with_blank_results(operation, make_problem(operation, shape)));
}

std::string size_name(const ::testing::TestParamInfo<Sizes::ParamType>& test) {
  std::ostringstream name;
  name << std::get<Operation>(test.param) << '_' << std::get<Shape>(test.param);
  return name.str();
}

INSTANTIATE_TEST_SUITE_P(, Sizes,
                         ::testing::Combine(::testing::ValuesIn(kOperations),
                                            ::testing::ValuesIn(kShapes)),
                         size_name);

// Columns are tiled too, and the packed pairs and a row's entries are spread over lanes.
constexpr Shape kEntryShapes[] = {{0, 5, 3, 2},    {1, 1, 1, 1},    {40, 1, 10, 3}, {2, 2, 4, 1},
                                  {16, 4, 10, 4},  {17, 5, 13, 33}, {33, 8, 17, 9}, {129, 7, 2, 5},
                                  {5, 3, 35, 261}, {65, 16, 3, 3},  {9, 33, 5, 7},  {3, 65, 2, 3}};

INSTANTIATE_TEST_SUITE_P(Entries, Sizes,
                         ::testing::Combine(::testing::ValuesIn(kEntryOperations),
                                            ::testing::ValuesIn(kEntryShapes)),
                         size_name);

/// A prime, so that no two chunks of rows look alike.
constexpr Index kPeriod = 37;

/// Arrays with a row per latent are repeated; the others are multiplied by `factor`.
Arrays repeat_rows(const Operation& operation, Arrays arrays, Index copies, double factor = 1) {
  for (auto& [name, array] : arrays) {
    if (dimensions(operation, name)[0] != 'N') {
      for (double& value : array.values) value *= factor;
      continue;
    }
    const std::vector<double> once = array.values;
    for (Index copy = 1; copy < copies; ++copy) {
      array.values.insert(array.values.end(), once.begin(), once.end());
    }
    array.rows *= copies;
  }
  return arrays;
}

/// Keeps the diagonal and about the given share of the rest.
void thin(Array& square, double share) {
  Random random(1);
  for (Index i = 0; i < square.rows; ++i) {
    for (Index j = 0; j < square.cols; ++j) {
      if (i != j && random.uniform() > share) square(i, j) = 0;
    }
  }
}

using Large = OperationSuite;

TEST_P(Large, RepeatedRowsAddUp) {
  const Index copies = many_rows() / kPeriod;
  const Index emulated_inducing = GetParam().sparse ? 3 : 9;
  const Arrays few = arguments({kPeriod, is_emulated() ? emulated_inducing : 35, 5, 3});
  check(few);
  const Arrays expected =
      repeat_rows(GetParam(), run(GetParam(), few), copies, static_cast<double>(copies));
  for (const auto& [name, actual] :
       run(GetParam(), repeat_rows(GetParam(), few, copies), {.padded = true})) {
    EXPECT_TRUE(close_in_norm(actual, expected.at(name), GetParam().tolerance())) << name;
  }
}

TEST_P(Large, RerunsGiveTheSameBits) {
  const Arrays given = arguments(is_emulated() ? Shape{150, 9, 5, 3} : Shape{9001, 35, 5, 3});
  const Arrays first = run(GetParam(), given);
  // Neither a call in between nor a fresh workspace may show.
  run(GetParam(), arguments());
  Context fresh(test_device());
  for (Context* context : {&test_context(), &fresh}) {
    expect_same_bits(run(GetParam(), given, {.context = context}), first);
  }
}

TEST_P(Large, WorkspaceDoesNotGrowWithRows) {
  const auto workspace_bytes = [](Index rows) {
    Context context(test_device());
    Arrays given = arguments({rows, 5, 2, 2});
    // A sparse workspace follows the entries, so the same number is spread over the rows.
    const Index entries = longest_chunk() / 64;
    const Index spacing = rows / entries;
    for (Index n = 0; GetParam().sparse && n < rows; ++n) {
      given.at("mask")(n, 0) = given.at("mask")(n, 1) =
          n % spacing == 0 && n / spacing < entries ? 1 : 0;
    }
    run(GetParam(), given, {.context = &context});
    return context.workspace_bytes();
  };
  const Index chunk = longest_chunk();
  const std::size_t ceiling = workspace_bytes(2 * chunk);
  EXPECT_LE(workspace_bytes(5 * chunk), ceiling);
  EXPECT_LE(workspace_bytes(3 * chunk + 1), ceiling);
}

GPLVM_FOR_ALL_OPERATIONS(Large);

using Huge = OperationSuite;

TEST_P(Huge, ThousandInducingPointsInSixtyFourDimensions) {
  if (is_emulated() && GetParam().kind != Kind::kernel) {
    GTEST_SKIP() << "half a million pairs take over a minute under emulation";
  }
  Arrays given = arguments({2, 1024, 64, 2});
  // Sparse matrices keep the reference affordable; the library does the same work regardless.
  for (auto& [name, array] : given) {
    if (name == "chol") thin(array, 2e-4);
    if (name == "d_psi2" || name == "d_a") thin(array, 4e-3);
  }
  check(given);
}

GPLVM_FOR_OPERATIONS(Huge, ::testing::ValuesIn(kOperations));

}  // namespace
}  // namespace gplvm::testing
