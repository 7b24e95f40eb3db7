#include <cmath>
#include <deque>
#include <functional>

#include "c_test.hpp"
#include "gplvm/weighted_ops.hpp"

namespace gplvm::testing {
namespace {

constexpr Index kN = 7, kM = 4, kQ = 2, kD = 3, kP = 10;

/// An array under the types of both interfaces.
struct Both : MatrixView<double> {
  // NOLINTBEGIN(google-explicit-constructor)
  operator gplvm_array() const { return c; }
  // NOLINTEND(google-explicit-constructor)
  std::span<double> span() const { return {data, static_cast<std::size_t>(size())}; }

  gplvm_array c;
};

class COperations : public CTest {
 protected:
  /// Positive values, which differ between arrays.
  Both array(Index rows, Index cols) {
    Matrix& matrix = memory_.emplace_back(rows, cols);
    for (double& value : matrix.values) value = 1 + std::sin(++count_) / 2;
    return {matrix.view(), to_c(matrix)};
  }

  void expect_same(const std::function<gplvm_status()>& in_c, const std::function<void()>& in_cpp) {
    const std::deque<Matrix> before = memory_;
    EXPECT_OK(in_c());
    const std::deque<Matrix> from_c = memory_;
    EXPECT_NE(from_c, before);
    for (std::size_t i = 0; i < before.size(); ++i) {
      std::ranges::copy(before[i].values, memory_[i].values.begin());
    }
    in_cpp();
    EXPECT_EQ(from_c, memory_);
  }

 private:
  std::deque<Matrix> memory_;
  int count_ = 0;

 protected:
  const Both mean = array(kN, kQ), variance = array(kN, kQ), inducing = array(kM, kQ);
  const Both length = array(1, kQ), signal = array(1, 1), chol = array(kM, kM);
  const Both d_mean = array(kN, kQ), d_variance = array(kN, kQ), d_inducing = array(kM, kQ);
  const Both d_length = array(kQ, 1), d_signal = array(1, 1), d_chol = array(kM, kM);
  gplvm_rbf rbf{mean, variance, inducing, length, signal};
  gplvm_rbf d_rbf{d_mean, d_variance, d_inducing, d_length, d_signal};
  const Latents<const double> latents{mean, variance};
  const Rbf<const double> kernel{inducing, length.span(), signal.data};
  const Latents<double> d_latents{d_mean, d_variance};
  const Rbf<double> d_kernel{d_inducing, d_length.span(), d_signal.data};
};

TEST_F(COperations, Kernel) {
  const Both out = array(kN, kM), d_out = array(kN, kM);
  EXPECT_TRUE(fails_with(gplvm_rbf_kernel(context, &rbf, &out.c), "variance"));
  rbf.variance = d_rbf.variance = {};
  expect_same([&] { return gplvm_rbf_kernel(context, &rbf, &out.c); },
              [&] { rbf_kernel(cpp, mean, kernel, out); });
  expect_same([&] { return gplvm_rbf_kernel_vjp(context, &rbf, &out.c, &d_out.c, &d_rbf); },
              [&] { rbf_kernel_vjp(cpp, mean, kernel, out, d_out, d_mean, d_kernel); });
}

TEST_F(COperations, Psi) {
  const Both psi0 = array(1, kN), psi1 = array(kN, kM), psi2 = array(kM, kM);
  const gplvm_psi psi{psi0, psi1, psi2};
  expect_same([&] { return gplvm_rbf_psi_vjp(context, &rbf, &psi, &d_rbf); },
              [&] {
                rbf_psi_vjp(cpp, latents, kernel, {psi0.span(), psi1, psi2}, d_latents, d_kernel);
              });
  expect_same([&] { return gplvm_rbf_psi(context, &rbf, &psi); },
              [&] {
                rbf_psi(cpp, latents, kernel, {psi0.span(), psi1, psi2});
              });
  const Both each = array(kN, kM * kM);
  expect_same([&] { return gplvm_rbf_row_psi2_vjp(context, &rbf, &each.c, &d_rbf); },
              [&] { rbf_row_psi2_vjp(cpp, latents, kernel, each, d_latents, d_kernel); });
  expect_same([&] { return gplvm_rbf_row_psi2(context, &rbf, &each.c); },
              [&] { rbf_row_psi2(cpp, latents, kernel, each); });
  const Both d_psi2 = array(kM, kM);
  const gplvm_psi d_psi{{}, {}, d_psi2};
  expect_same([&] { return gplvm_rbf_psi_and_vjp(context, &rbf, &d_psi, &psi, &d_rbf); },
              [&] {
                rbf_psi_and_vjp(cpp, latents, kernel, {.psi2 = d_psi2}, {psi0.span(), psi1, psi2},
                                d_latents, d_kernel);
              });
}

TEST_F(COperations, PsiInFloat32) {
  float one = 1, psi2 = 0;
  const gplvm_array ones{&one, 1, 1, 0, GPLVM_FLOAT32};
  const gplvm_rbf single{ones, ones, ones, ones, ones};
  const gplvm_psi out{.psi2 = {&psi2, 1, 1, 0, GPLVM_FLOAT32}};
  EXPECT_OK(gplvm_rbf_psi(context, &single, &out));
  EXPECT_FLOAT_EQ(psi2, 1 / std::sqrt(3.0F));
}

TEST_F(COperations, Statistics) {
  const Both y = array(kN, kD), weights = array(1, kN), a = array(kM, kM), b = array(kM, kD);
  const Both d_y = array(kN, kD), d_weights = array(1, kN), d_a = array(kM, kM),
             d_b = array(kM, kD);
  const gplvm_statistics_inputs in{y, weights, chol}, d_in{d_y, d_weights, d_chol};
  const gplvm_statistics out{a, b}, d_out{d_a, d_b};
  const StatisticsInputs<const double> inputs{y, weights.span(), chol};
  expect_same([&] { return gplvm_rbf_statistics(context, &rbf, &in, &out); },
              [&] {
                rbf_statistics(cpp, latents, kernel, inputs, {a, b});
              });
  expect_same(
      [&] { return gplvm_rbf_statistics_vjp(context, &rbf, &in, &out, &d_out, &d_rbf, &d_in); },
      [&] {
        rbf_statistics_vjp(cpp, latents, kernel, inputs, {a, b}, {d_a, d_b}, d_latents, d_kernel,
                           {d_y, d_weights.span(), d_chol});
      });
}

TEST_F(COperations, OnDenseAndSparseEntries) {
  const SparseMatrix sparse{kD, {0, 2, 2, 3, 4, 4, 5, 6}, {0, 2, 1, 0, 1, 2}};
  const gplvm_pattern c_pattern{kN, kD, 6, sparse.row_starts.data(), sparse.columns.data()};
  for (const gplvm_pattern* which : {static_cast<const gplvm_pattern*>(nullptr), &c_pattern}) {
    const EntryPattern pattern = which ? EntryPattern(sparse.view().pattern) : std::nullopt;
    const auto entries = [&] { return which ? array(1, 6) : array(kN, kD); };
    const Both y = entries(), weights = entries(), d_y = entries(), d_weights = entries();
    const Both a = array(kD, kP), b = array(kD, kM), d_a = array(kD, kP), d_b = array(kD, kM);
    const gplvm_statistics_inputs in{y, weights, chol}, d_in{d_y, d_weights, d_chol};
    const gplvm_statistics out{a, b}, d_out{d_a, d_b};
    expect_same(
        [&] { return gplvm_rbf_weighted_statistics(context, &rbf, which, &in, &out); },
        [&] {
          rbf_weighted_statistics(cpp, latents, kernel, pattern, {y, weights, chol}, {a, b});
        });
    expect_same(
        [&] {
          return gplvm_rbf_weighted_statistics_vjp(context, &rbf, which, &in, &out, &d_out, &d_rbf,
                                                   &d_in);
        },
        [&] {
          rbf_weighted_statistics_vjp(cpp, latents, kernel, pattern, {y, weights, chol}, {a, b},
                                      {d_a, d_b}, d_latents, d_kernel, {d_y, d_weights, d_chol});
        });

    const Both f = entries(), spread = entries(), d_f = entries(), d_spread = entries();
    const gplvm_predict_inputs values{chol, b, a}, d_values{d_chol, d_b, d_a};
    const gplvm_gaussians moments{f, spread}, d_moments{d_f, d_spread};
    expect_same([&] { return gplvm_rbf_predict(context, &rbf, which, &values, &moments); },
                [&] {
                  rbf_predict(cpp, latents, kernel, pattern, chol, {b, a}, {f, spread});
                });
    expect_same(
        [&] {
          return gplvm_gaussian_expected_log_likelihood(context, &y.c, &weights.c, &moments, &d_y.c,
                                                        &d_moments);
        },
        [&] {
          gaussian_expected_log_likelihood(cpp, y, weights, {f, spread}, d_y, {d_f, d_spread});
        });
    expect_same(
        [&] {
          return gplvm_rbf_predict_vjp(context, &rbf, which, &values, &moments, &d_moments, &d_rbf,
                                       &d_values);
        },
        [&] {
          rbf_predict_vjp(cpp, latents, kernel, pattern, chol, {b, a}, {f, spread}, {d_f, d_spread},
                          {d_latents, d_kernel, d_chol, {d_b, d_a}});
        });
  }
}

TEST_F(COperations, BadArraysAreRefusedByName) {
  const gplvm_psi out{.psi2 = array(kM, kM)};
  const std::pair<const char*, gplvm_array gplvm_rbf::*> members[] = {
      {"mean", &gplvm_rbf::mean},
      {"variance", &gplvm_rbf::variance},
      {"inducing", &gplvm_rbf::inducing},
      {"lengthscale", &gplvm_rbf::lengthscale},
      {"signal_variance", &gplvm_rbf::signal_variance}};
  const std::function<void(gplvm_array&)> faults[] = {
      [](gplvm_array& wrong) { wrong.type = 9; },
      [](gplvm_array& wrong) { wrong.data = nullptr; },
      [](gplvm_array& wrong) { wrong.data = static_cast<char*>(wrong.data) + 1; },
      [](gplvm_array& wrong) { wrong.rows = -1; },
      [](gplvm_array& wrong) { wrong.rows = INT64_MAX; },
      [](gplvm_array& wrong) { wrong.cols -= 1; },
      [](gplvm_array& wrong) { wrong.stride = -1; },
      [&](gplvm_array& wrong) {
        wrong = array(wrong.rows, wrong.cols);
        *static_cast<double*>(wrong.data) = NAN;
      }};
  for (const auto& [name, member] : members) {
    for (const auto& fault : faults) {
      gplvm_rbf given = rbf;
      fault(given.*member);
      EXPECT_TRUE(fails_with(gplvm_rbf_psi(context, &given, &out), name)) << &fault - faults;
    }
  }
  EXPECT_TRUE(fails_with(gplvm_rbf_psi(nullptr, &rbf, &out), "context"));
  EXPECT_TRUE(fails_with(gplvm_rbf_psi(context, nullptr, &out), "rbf"));
  EXPECT_TRUE(fails_with(gplvm_rbf_psi(context, &rbf, nullptr), "out"));
  EXPECT_OK(gplvm_rbf_psi(context, &rbf, &out));
  EXPECT_OK(gplvm_context_synchronize(context));
}

}  // namespace
}  // namespace gplvm::testing
