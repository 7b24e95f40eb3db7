// A sparse matrix whose absent entries are zeros must act exactly as the dense one does.
#include <gtest/gtest.h>

#include "gplvm/fit.hpp"
#include "gplvm/predict.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

/// The parameters are the method, and whether a stored entry is NaN.
class ZeroFilled : public ::testing::TestWithParam<std::tuple<Method, bool>> {};
INSTANTIATE_TEST_SUITE_P(, ZeroFilled,
                         ::testing::Combine(::testing::Values(Method::collapsed, Method::svi),
                                            ::testing::Bool()));

TEST_P(ZeroFilled, GivesTheBitsOfTheDenseTable) {
  const auto [method, hole] = GetParam();
  Matrix holed = with_holes(generate_data({.rows = 24, .columns = 6}).y, 0.6);
  empty_row(holed, 23);
  holed(0, 0) = 1;
  SparseMatrix sparse = to_sparse(holed);
  sparse.absent_is_zero = true;
  Matrix dense = with_holes_filled(holed, 0);
  if (hole) dense(0, 0) = sparse.values[0] = kNan;

  const FitOptions options{.latent_dim = 2,
                           .inducing = 5,
                           .method = method,
                           .batch_size = method == Method::svi ? 9 : 0,
                           .max_steps = 3,
                           .device = test_device()};
  const Model model = fit(dense.view(), options).model;
  EXPECT_EQ(fit(sparse.view(), options).model, model);

  Context& context = test_context();
  const auto latents = training_latents(model);
  EXPECT_EQ(impute(context, model, latents, sparse.view()).mean,
            impute(context, model, latents, dense.view()).mean);
  EXPECT_EQ(score(context, model, latents, sparse.view()).nlpd_per_entry,
            score(context, model, latents, dense.view()).nlpd_per_entry);
  if (method == Method::svi) return;
  EXPECT_EQ(transform(context, model, sparse.view()).mean,
            transform(context, model, dense.view()).mean);
}

}  // namespace
}  // namespace gplvm::testing
