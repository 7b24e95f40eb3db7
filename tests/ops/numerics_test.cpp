// Values and gradients on inputs that tempt cancellation, overflow or 0 / 0.
#include <string>

#include "ops/operation_suite.hpp"
#include "support/assertions.hpp"

namespace gplvm::testing {
namespace {

void transform(Array& array, double factor, double shift = 0) {
  for (double& value : array.values) value = factor * value + shift;
}

void copy_row(const Array& source, Index from, Array& target, Index to) {
  for (Index j = 0; j < source.cols; ++j) target(to, j) = source(from, j);
}

using Numerics = OperationSuite;

TEST_P(Numerics, FarFromTheOrigin) {
  Arrays given = arguments();
  for (const char* name : {"mean", "inducing"}) {
    transform(given.at(name), 1, GetParam().single ? 1e3 : 1e7);
  }
  check(given);
}

TEST_P(Numerics, ExponentsInTheThousands) {
  // Two clusters, so that near pairs give values while pairs across the gap underflow.
  Arrays given = arguments();
  for (const char* name : {"mean", "inducing"}) {
    Array& points = given.at(name);
    for (Index i = 0; i < points.rows; ++i) points(i, 0) += i % 2 == 0 ? 100 : -100;
  }
  check(given);
}

TEST_P(Numerics, EverythingUnderflowsToZero) {
  Arrays given = arguments();
  transform(given.at("mean"), 1, 1e4);
  check(given);
}

TEST_P(Numerics, CoincidentPoints) {
  Arrays given = arguments();
  Array& inducing = given.at("inducing");
  copy_row(inducing, 0, inducing, 1);
  copy_row(inducing, 0, inducing, inducing.rows - 1);
  copy_row(inducing, 0, given.at("mean"), 3);
  check(given);
}

TEST_P(Numerics, SwitchedOffDimension) {
  Arrays given = arguments();
  given.at("lengthscale")(1) = 1e4;
  check(given);
}

TEST_P(Numerics, ExtremeSignalVariances) {
  for (const double signal_variance : {1e-6, 1e6}) {
    SCOPED_TRACE(signal_variance);
    Arrays given = arguments();
    given.at("signal_variance")(0) = signal_variance;
    check(given);
  }
}

TEST_P(Numerics, GradientsMatchExtrapolatedDifferences) {
  const Operation operation = GetParam();
  const Arrays given = arguments({3, 3, 2, 2});
  // The outputs against their cotangents, with one input entry moved.
  const auto objective = [&](const std::string& name, std::size_t at, double step) {
    Arrays moved = given;
    moved.at(name).values[at] += step;
    const Arrays results = run(operation, moved, {.vjp = false});
    double sum = 0;
    for (const std::string& output : operation.outputs()) {
      const std::vector<double>& cotangent = given.at("d_" + output).values;
      for (std::size_t i = 0; i < cotangent.size(); ++i) {
        sum += cotangent[i] * results.at(output).values[i];
      }
    }
    return sum;
  };

  // Each step balances the h^4 error of Richardson's rule against rounding.
  const double step = operation.single ? 0x1p-4 : 0x1p-10;
  const Arrays results = run(operation, given);
  for (const std::string& name : operation.inputs()) {
    Array slopes = given.at(name);
    for (std::size_t at = 0; at < slopes.values.size(); ++at) {
      const auto central = [&](double h) {
        return (objective(name, at, h) - objective(name, at, -h)) / (2 * h);
      };
      slopes.values[at] = (4 * central(step / 2) - central(step)) / 3;
    }
    EXPECT_TRUE(close_in_norm(results.at("d_" + name), slopes, operation.single ? 5e-4 : 1e-10))
        << name;
  }
}

GPLVM_FOR_ALL_OPERATIONS(Numerics);

using Variances = OperationSuite;

TEST_P(Variances, FromZeroToHuge) {
  // The size of the pair exponent may select the way that it is evaluated, so sweep it.
  for (const Shape& shape : {kShape, Shape{17, 9, 10, 2}}) {
    for (const double scale : {0.0, 1e-12, 1e-5, 1e-3, 1e-2, 0.1, 1.0, 30.0, 1e3}) {
      SCOPED_TRACE(::testing::Message() << shape << ", variances near " << scale);
      Arrays given = arguments(shape);
      transform(given.at("variance"), scale);
      check(given);
    }
  }
}

TEST_P(Variances, OneUncertainRowAmongCertainOnes) {
  for (const Index row : {0, 37, 69}) {
    SCOPED_TRACE(row);
    Arrays given = arguments({70, 9, 3, 2});
    transform(given.at("variance"), 1e-6);
    given.at("variance")(row, row % 3) = 5;
    check(given);
  }
}

TEST_P(Variances, WideLatentsOverDistantInducingPoints) {
  // Every latent reaches every inducing point, yet the exponent of a pair is in the thousands.
  Arrays given = arguments();
  transform(given.at("variance"), 1e3);
  transform(given.at("inducing"), 40);
  transform(given.at("mean"), 40);
  check(given);
}

GPLVM_FOR_OPERATIONS(Variances,
                     ::testing::Values(Operation{Kind::psi, false}, Operation{Kind::psi, true},
                                       Operation{Kind::statistics, false}));
GPLVM_FOR_ENTRY_OPERATIONS(Variances);

}  // namespace
}  // namespace gplvm::testing
