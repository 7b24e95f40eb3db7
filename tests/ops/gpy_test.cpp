// Agreement with GPy, whose results make_gpy_values.py recorded.
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "gplvm/fit.hpp"
#include "reference/bound.hpp"
#include "support/assertions.hpp"
#include "support/holes.hpp"
#include "support/models.hpp"
#include "support/run_operation.hpp"

namespace gplvm::testing {
namespace {

#include "ops/gpy_values.inc"

constexpr double kTolerance = 1e-10;

void expect_agreement(const Operation& operation, const Arrays& expected) {
  Arrays problem;
  for (const std::string& name : operation.inputs()) problem[name] = kGpyInputs.at(name);
  for (const std::string& name : operation.outputs()) {
    problem["d_" + name] = kGpyInputs.at("d_" + name);
  }
  const Arrays actual = run(operation, with_blank_results(operation, problem));
  for (const auto& [name, values] : expected) {
    EXPECT_TRUE(close_in_norm(actual.at(name), values, kTolerance)) << name;
  }
}

TEST(Gpy, KernelMatrixAndGradients) { expect_agreement({Kind::kernel}, kGpyKernel); }

TEST(Gpy, PsiAndGradients) { expect_agreement({Kind::psi}, kGpyPsi); }

void expect_same_bound(const char* data, const Arrays& recorded) {
  const Matrix y = to_matrix(kGpyInputs.at(data));
  Model model = to_model(kGpyInputs, y.cols);
  model.jitter = recorded.at("absolute_jitter")(0) / model.kernel.variance[0];
  const double expected = recorded.at("bound")(0);
  const double allowed = kTolerance * std::abs(expected);
  EXPECT_NEAR(collapsed_bound(test_context(), model, y.view()), expected, allowed);
  EXPECT_NEAR(reference::collapsed_bound(model, y), expected, allowed);
}

TEST(Gpy, CollapsedBound) { expect_same_bound("y", kGpyBound); }

TEST(Gpy, CollapsedBoundWithHoles) { expect_same_bound("holed_y", kGpyHoledBound); }

}  // namespace
}  // namespace gplvm::testing
