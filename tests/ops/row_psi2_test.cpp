// Each row's Psi2: its values against the reference, and its gradient against rbf_psi's.
#include <gtest/gtest.h>

#include <cmath>

#include "gplvm/weighted_ops.hpp"
#include "reference/gradients.hpp"
#include "support/argument.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

constexpr Operation kPsi{Kind::psi};

/// Gives "out" and the five gradients, from strided arguments.
Arrays run_row_psi2(const Arrays& problem, const Array& d_out) {
  Context& context = test_context();
  Arrays given = with_blank_results(kPsi, problem);
  given["d_out"] = d_out;
  given["out"] = Array::filled(d_out.rows, d_out.cols, kNan);
  std::map<std::string, Argument<double>> arguments;
  for (const auto& [name, array] : given) {
    arguments.try_emplace(name, context, array, 1, array.cols == 1 ? 0 : 3, kNan);
  }
  const auto view = [&](const char* name) { return arguments.at(name).view(); };
  const auto span = [&](const char* name) { return std::span(view(name).data, view(name).size()); };
  const Latents<const double> latents{view("mean"), view("variance")};
  const Rbf<const double> kernel{view("inducing"), span("lengthscale"),
                                 view("signal_variance").data};
  rbf_row_psi2(context, latents, kernel, view("out"));
  rbf_row_psi2_vjp(context, latents, kernel, view("d_out"), {view("d_mean"), view("d_variance")},
                   {view("d_inducing"), span("d_lengthscale"), view("d_signal_variance").data});
  Arrays results{{"out", arguments.at("out").read()}};
  for (const std::string& name : kPsi.inputs()) results[name] = arguments.at("d_" + name).read();
  return results;
}

TEST(RowPsi2, EveryValueIsAccurateEvenWhenTiny) {
  const Shape shape{is_emulated() ? 19 : many_rows(), 7, 3};
  Arrays problem = make_problem(kPsi, shape);
  for (double& length : problem.at("lengthscale").values) length /= 8;
  const Array out = run_row_psi2(problem, Array::filled(shape.n, shape.m * shape.m)).at("out");

  const reference::Expectations exact(reference::cast<reference::Real>(problem));
  double least = 1;
  for (Index n = 0; n < shape.n; ++n) {
    for (Index pair = 0; pair < out.cols; ++pair) {
      const auto expected = static_cast<double>(
          exact.psi2_entry(n, pair / shape.m, pair % shape.m, exact.row_log_normaliser(2, n)));
      ASSERT_NEAR(out(n, pair), expected, 1e-12 * expected + 1e-300) << n << ", " << pair;
      least = std::min(least, expected);
    }
  }
  EXPECT_LT(least, 1e-17);
}

TEST(RowPsi2, TheGradientIsThatOfEachRowAlone) {
  const Shape shape{5, 7, 3};
  const Arrays problem = make_problem(kPsi, shape);
  auto d_out = Array::filled(shape.n, shape.m * shape.m);
  for (Index i = 0; i < std::ssize(d_out.values); ++i) d_out.values[i] = std::sin(i * i) + 0.3;

  Arrays expected;
  for (const std::string& name : kPsi.inputs()) {
    expected[name] = Array::filled(problem.at(name).rows, problem.at(name).cols);
  }
  for (Index n = 0; n < shape.n; ++n) {
    const auto row_of = [n](const Array& array, Index rows, Index cols) {
      const auto first = array.values.begin() + n * array.cols;
      return Array{rows, cols, {first, first + array.cols}};
    };
    Arrays row = problem;
    row.erase("d_psi0");
    row.erase("d_psi1");
    row["d_psi2"] = row_of(d_out, shape.m, shape.m);
    for (const char* name : {"mean", "variance"}) row[name] = row_of(row[name], 1, shape.q);
    const auto exact = reference::gradients(
        Kind::psi, reference::cast<reference::Real>(with_blank_results(kPsi, row)));
    for (auto& [name, sum] : expected) {
      const Index first = name == "mean" || name == "variance" ? n * shape.q : 0;
      const auto& part = exact.values.at("d_" + name).values;
      for (Index i = 0; i < std::ssize(part); ++i) sum.values[first + i] += part[i];
    }
  }
  const Arrays actual = run_row_psi2(problem, d_out);
  for (const auto& [name, sum] : expected) {
    EXPECT_TRUE(close_in_norm(actual.at(name), sum, kPsi.tolerance())) << name;
  }
}

TEST(RowPsi2, AWrongShapeIsRefusedByName) {
  const Arrays problem = make_problem(kPsi, {5, 7, 3});
  EXPECT_TRUE(refuses([&] { run_row_psi2(problem, Array::filled(5, 48)); }, "out"));
}

}  // namespace
}  // namespace gplvm::testing
