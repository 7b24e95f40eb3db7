// What a program that links the library relies on: its own stream and memory, and its threads.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <future>
#include <vector>

#include "backend/backend.hpp"
#include "gplvm/fit.hpp"
#include "gplvm/weighted_ops.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"

namespace gplvm::testing {
namespace {

constexpr Index kN = 9, kM = 4, kQ = 2, kD = 3, kP = 10;

/// Valid arguments of every operation, in a context's memory.
class Calls {
 public:
  explicit Calls(Context& context) : context_(context) {}

  void run_all() {
    next_ = 0;
    const Latents<const double> latents{array(kN, kQ), array(kN, kQ)};
    const Rbf<const double> kernel{array(kM, kQ), vector(kQ), array(1, 1).data};
    const Latents<double> d_latents{array(kN, kQ), array(kN, kQ)};
    const Rbf<double> d_kernel{array(kM, kQ), vector(kQ), array(1, 1).data};
    const ConstView chol = array(kM, kM), y = array(kN, kD), by_row = array(kN, kM);
    const Statistics<const double> whole{array(kM, kM), array(kM, kD)};
    const WeightedStatistics<const double> each{array(kD, kP), array(kD, kM)};

    rbf_kernel(context_, latents.mean, kernel, array(kN, kM));
    rbf_kernel_vjp(context_, latents.mean, kernel, by_row, by_row, d_latents.mean, d_kernel);
    rbf_psi(context_, latents, kernel, {vector(kN), array(kN, kM), array(kM, kM)});
    rbf_psi_vjp(context_, latents, kernel, {vector(kN), by_row, chol}, d_latents, d_kernel);
    rbf_psi_and_vjp(context_, latents, kernel, {vector(kN), by_row, chol},
                    {vector(kN), array(kN, kM), array(kM, kM)}, d_latents, d_kernel);
    rbf_row_psi2(context_, latents, kernel, array(kN, kM * kM));
    rbf_row_psi2_vjp(context_, latents, kernel, array(kN, kM * kM), d_latents, d_kernel);
    rbf_statistics(context_, latents, kernel, {y, {}, chol}, {array(kM, kM), array(kM, kD)});
    rbf_statistics_vjp(context_, latents, kernel, {y, {}, chol}, whole, whole, d_latents, d_kernel,
                       {.chol = array(kM, kM)});
    rbf_weighted_statistics(context_, latents, kernel, {}, {y, y, chol},
                            {array(kD, kP), array(kD, kM)});
    rbf_weighted_statistics_vjp(context_, latents, kernel, {}, {y, y, chol}, each, each, d_latents,
                                d_kernel, {.chol = array(kM, kM)});
    rbf_predict(context_, latents, kernel, {}, chol, {each.b, each.a},
                {array(kN, kD), array(kN, kD)});
    rbf_predict_vjp(context_, latents, kernel, {}, chol, {each.b, each.a}, {y, y}, {y, y},
                    {d_latents, d_kernel, array(kM, kM), {array(kD, kM), array(kD, kP)}});
    gaussian_expected_log_likelihood(context_, y, y, {y, y}, array(kN, kD));
  }

  std::vector<double> memory() const { return memory_.to_host(); }

 private:
  static constexpr Index kValues = 2048;

  View array(Index rows, Index cols) {
    next_ += rows * cols;
    EXPECT_LE(next_, kValues);
    return {memory_.data() + next_ - rows * cols, rows, cols};
  }
  std::span<double> vector(Index size) { return {array(1, size).data, std::size_t(size)}; }

  Context& context_;
  DeviceMatrix<double> memory_{context_, 1, kValues, std::vector<double>(kValues, 0.5)};
  Index next_ = 0;
};

// A capture fails if the work allocates or waits, and only a whole one is replayed.
TEST(HostProgram, WithAReservedWorkspaceEvenTheFirstCallsCanBeCaptured) {
  if (test_device().kind != Device::Kind::cuda) GTEST_SKIP() << "graphs need CUDA";
  Context trial(test_device());
  Calls plain(trial);
  plain.run_all();

  Context context(test_device());
  context.reserve_workspace(trial.workspace_bytes());
  Calls captured(context);
  int host_calls = 0;
  const auto step = context.backend().repeatable([&] {
    if (++host_calls > 1) captured.run_all();  // The first call would be a plain one.
  });
  for (int i = 0; i < 3; ++i) step();
  EXPECT_EQ(host_calls, 2);
  EXPECT_EQ(captured.memory(), plain.memory());
}

TEST(HostProgram, RepeatedCallsLeaveTheWorkspaceAsItIs) {
  Context context(test_device());
  Calls calls(context);
  calls.run_all();
  const std::size_t bytes = context.workspace_bytes();
  calls.run_all();
  EXPECT_EQ(context.workspace_bytes(), bytes);
  context.synchronize();
}

TEST(HostProgram, MemoryOfAnotherDeviceIsRefusedByName) {
  Context& context = test_context();
  const DeviceMatrix<double> own(context, 1, 2, std::vector<double>{1, 1});
  // To the CPU, a GPU's memory is address space that it may not touch. To a GPU it is the host's.
  void* page = mmap(nullptr, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  const char* names[] = {"x", "inducing", "lengthscale", "signal_variance", "out"};
  for (int wrong = 0; wrong < 5; ++wrong) {
    double* at[] = {own.data(), own.data(), own.data(), own.data(), own.data() + 1};
    at[wrong] = static_cast<double*>(page);
    const auto call = [&] {
      rbf_kernel(context, ConstView(at[0], 1, 1), {{at[1], 1, 1}, {at[2], 1}, at[3]},
                 View(at[4], 1, 1));
    };
    EXPECT_TRUE(refuses(call, names[wrong]));
  }
  munmap(page, 8);
  context.synchronize();
}

TEST(HostProgram, SeparateContextsWorkOnSeparateThreads) {
  if (is_emulated()) GTEST_SKIP() << "the harness runs one host thread";
  const Matrix y = generate_data({.rows = 60}).y;
  const auto work = [&] {
    Context context(test_device(), {.threads = 2});
    Calls calls(context);
    for (int i = 0; i < 50; ++i) calls.run_all();
    const FitOptions options{
        .latent_dim = 2, .inducing = 8, .max_steps = 20, .device = test_device(), .threads = 2};
    return std::pair(calls.memory(), fit(y.view(), options).model);
  };
  const auto alone = work();
  std::vector<std::future<decltype(work())>> threads;
  for (int i = 0; i < 4; ++i) threads.push_back(std::async(std::launch::async, work));
  for (auto& thread : threads) EXPECT_TRUE(thread.get() == alone);
}

}  // namespace
}  // namespace gplvm::testing
