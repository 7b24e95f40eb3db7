// What the operations promise about their arguments: strides, optional members and refusals.
#include <algorithm>
#include <string>
#include <vector>

#include "ops/operation_suite.hpp"
#include "support/assertions.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

/// The name that an error message should use for an argument.
std::string public_name(const Operation& operation, const std::string& name) {
  const std::string primal = primal_name(name);
  if (operation.kind == Kind::kernel && primal == "mean") return "x";
  if (primal.starts_with("values_") || primal.starts_with("out_"))
    return primal.substr(primal.find('_') + 1);
  return primal == "kernel" ? "out" : primal;
}

class Arguments : public OperationSuite {
 protected:
  static void expect_refused(const Arrays& given, const std::string& name,
                             const RunOptions& options = {}) {
    EXPECT_TRUE(refuses([&] { run(GetParam(), given, options); }, public_name(GetParam(), name)));
  }

  /// Checks every way to leave out some of the groups.
  static void check_without(const std::vector<std::vector<std::string>>& groups) {
    for (unsigned mask = 1; mask < 1U << groups.size(); ++mask) {
      Arrays given = arguments();
      std::string absent = "without";
      for (std::size_t group = 0; group < groups.size(); ++group) {
        if ((mask >> group & 1U) == 0) continue;
        for (const std::string& name : groups[group]) {
          given.erase(name);
          absent.append(" ").append(name);
        }
      }
      SCOPED_TRACE(absent);
      check(given);
    }
  }
};

TEST_P(Arguments, StridedAndMisaligned) {
  const Shape larger{34, GetParam().per_entry() ? 9 : 33, 17, 5};
  for (const Shape& shape : {kShape, Shape{0, 3, 2, 2}, larger}) {
    SCOPED_TRACE(shape);
    check(arguments(shape), {.padded = true});
  }
}

TEST_P(Arguments, WrongShapesAreRefusedByName) {
  const Arrays valid = arguments({4, 3, 2, 5});
  for (const auto& [name, array] : valid) {
    for (const int axis : {0, 1}) {
      const char size = dimensions(GetParam(), name)[axis];
      if (size == '1' || name == "mask") continue;
      // These define the sizes, so the blame may fall on whatever then disagrees with them.
      const bool defining = name == "mean" || name == "inducing" ||
                            ((name == "y" || name == "values_mean") && size == 'D');
      for (const Index change : {-1, 1}) {
        SCOPED_TRACE(::testing::Message() << name << " with " << size << " off by " << change);
        Arrays given = valid;
        given[name] = Array::filled(array.rows + (axis == 0 ? change : 0),
                                    array.cols + (axis == 1 ? change : 0), 1);
        const auto inputs = GetParam().inputs();
        const bool input = std::find(inputs.begin(), inputs.end(), name) != inputs.end();
        const bool derivative = name.starts_with("d_");
        const std::string blamed = defining ? "" : name;
        if (!derivative) expect_refused(given, blamed, {.vjp = false});
        if (derivative || input || name == "a" || name == "b" || name == "out_mean") {
          expect_refused(given, blamed, {.forward = false});
        }
      }
    }
  }
}

TEST_P(Arguments, MissingInputsAreRefusedByName) {
  for (const std::string& name : GetParam().inputs()) {
    if (name == "variance" || (name == "weights" && !GetParam().per_entry())) continue;
    SCOPED_TRACE(name);
    Arrays given = arguments();
    given.erase(name);
    const std::string blamed = name == "mean" || name == "inducing" ? "" : name;
    expect_refused(given, blamed, {.vjp = false});
    expect_refused(given, blamed, {.forward = false});
  }
}

TEST_P(Arguments, BadValuesAreRefusedByName) {
  const auto expect_value_refused = [&](const std::string& name, double value) {
    SCOPED_TRACE(::testing::Message() << name << " = " << value);
    Arrays given = arguments();
    given.at(name).values.back() = value;
    expect_refused(given, name, {.vjp = false});
    expect_refused(given, name, {.forward = false});
  };
  for (const double value : {0.0, -1.0, kNan, kInfinity}) {
    expect_value_refused("lengthscale", value);
    expect_value_refused("signal_variance", value);
  }
  if (GetParam().kind != Kind::kernel) expect_value_refused("variance", -1e-9);
  check(arguments());
}

GPLVM_FOR_ALL_OPERATIONS(Arguments);

using PsiArguments = Arguments;

TEST_P(PsiArguments, AnyOptionalMembersLeftOut) {
  // Pairing each output with another's cotangent covers every subset of both.
  check_without(
      {{"psi0", "d_psi1"}, {"psi1", "d_psi2"}, {"psi2", "d_psi0"}, {"variance", "d_variance"}});
}

GPLVM_FOR_OPERATIONS(PsiArguments,
                     ::testing::Values(Operation{Kind::psi, false}, Operation{Kind::psi, true}));

using StatisticsArguments = Arguments;

TEST_P(StatisticsArguments, AnyOptionalGradientsLeftOut) {
  check_without({{"d_y"}, {"d_weights"}, {"d_chol"}});
}

TEST_P(StatisticsArguments, PointsAndUnitWeights) {
  if (GetParam().per_entry()) return check_without({{"variance", "d_variance"}});
  check_without({{"variance", "d_variance"}, {"weights", "d_weights"}});
  check_without({{"weights"}});
}

TEST_P(StatisticsArguments, OutputsAreReadOnlyForTheGradientOfChol) {
  Arrays given = arguments();
  given.erase("d_chol");
  const Arrays expected = run(GetParam(), given);
  for (const auto& [name, actual] : run(GetParam(), given, {.forward = false})) {
    if (!name.starts_with("d_")) continue;
    EXPECT_TRUE(close_in_norm(actual, expected.at(name), 0)) << name;
  }
}

TEST_P(StatisticsArguments, WeightsAllNegativeOrAllZero) {
  for (const double weight : {-0.7, 0.0}) {
    SCOPED_TRACE(weight);
    Arrays given = arguments();
    std::ranges::fill(given.at("weights").values, weight);
    if (GetParam().per_entry() && weight == 0) std::ranges::fill(given.at("y").values, 0);
    check(masked(GetParam(), given, given));
  }
}

GPLVM_FOR_OPERATIONS(StatisticsArguments,
                     ::testing::Values(Operation{Kind::statistics}, kWeightedOperations[0],
                                       kWeightedOperations[1]));

using PredictArguments = Arguments;

TEST_P(PredictArguments, PointsAndNoGradientOfChol) {
  check_without({{"variance", "d_variance"}, {"d_chol"}});
}

TEST_P(PredictArguments, OnlyTheMeanOfTheOutputIsRead) {
  Arrays given = arguments();
  Arrays expected = run(GetParam(), given);
  given["out_mean"] = expected.at("out_mean");
  Arrays actual = run(GetParam(), given, {.forward = false});
  actual.erase("out_variance");
  expect_same_bits(actual, expected);
}

GPLVM_FOR_OPERATIONS(PredictArguments, ::testing::Values(Operation{Kind::predict},
                                                         Operation{Kind::predict, false, true}));

using CholArguments = Arguments;

TEST_P(CholArguments, UpperTriangleOfCholIsNotRead) {
  Arrays given = arguments({9, 37, 3, 2});
  Array& chol = given.at("chol");
  for (Index i = 0; i < chol.rows; ++i) {
    for (Index j = i + 1; j < chol.cols; ++j) chol(i, j) = kNan;
  }
  check(given);
  const Array d_chol = run(GetParam(), given).at("d_chol");
  for (Index i = 0; i < chol.rows; ++i) {
    for (Index j = i + 1; j < chol.cols; ++j) ASSERT_EQ(d_chol(i, j), 0) << i << ", " << j;
  }
}

GPLVM_FOR_OPERATIONS(CholArguments, ::testing::Values(Operation{Kind::statistics}));
GPLVM_FOR_ENTRY_OPERATIONS(CholArguments);

}  // namespace
}  // namespace gplvm::testing
