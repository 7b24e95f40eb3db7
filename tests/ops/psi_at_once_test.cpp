// rbf_psi_and_vjp
#include <algorithm>
#include <iterator>
#include <vector>

#include "ops/operation_suite.hpp"

namespace gplvm::testing {
namespace {

using PsiAtOnce = OperationSuite;

TEST_P(PsiAtOnce, MatchesTheReference) {
  for (const Shape& shape :
       {Shape{1, 1, 1, 1}, kShape, Shape{is_emulated() ? 150 : 1500, 35, 13, 1}}) {
    SCOPED_TRACE(shape);
    check(arguments(shape), {.padded = true, .at_once = true});
  }
}

TEST_P(PsiAtOnce, GivesAValueThatHasNoCotangentAndTheReverse) {
  for (const char* left_out : {"d_psi0", "d_psi1", "d_psi2", "psi0", "psi1", "psi2"}) {
    SCOPED_TRACE(left_out);
    Arrays given = arguments();
    ASSERT_EQ(given.erase(left_out), 1U);
    check(given, {.at_once = true});
  }
}

std::vector<Operation> psi_operations() {
  std::vector<Operation> chosen;
  std::ranges::copy_if(kOperations, std::back_inserter(chosen),
                       [](const Operation& operation) { return operation.kind == Kind::psi; });
  return chosen;
}

GPLVM_FOR_OPERATIONS(PsiAtOnce, ::testing::ValuesIn(psi_operations()));

}  // namespace
}  // namespace gplvm::testing
