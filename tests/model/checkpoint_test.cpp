#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "support/trainings.hpp"

namespace gplvm::testing {
namespace {

using ::testing::HasSubstr;

class Checkpoints : public EveryTraining {
 protected:
  std::string refusal(const FitOptions& attempt) const {
    try {
      fit(y.view(), attempt);
    } catch (const FileError& error) {
      return error.what();
    }
    return "no refusal";
  }
  std::string saved() const {
    std::ostringstream bytes;
    bytes << std::ifstream(checkpoint).rdbuf();
    return bytes.str();
  }

  /// Cancels and resumes every `reports` reports, and gives the number of breaks.
  Index expect_the_unbroken_bits(Index reports) const {
    const FitResult expected = fit(y.view(), options);
    for (Index breaks = 0;; ++breaks) {
      const auto [model, summary] = fit(y.view(), cancelled_at(reports));
      EXPECT_EQ(summary.resumed, breaks > 0);
      model.validate();
      if (summary.stop_reason == StopReason::cancelled && breaks < 1000) continue;
      EXPECT_EQ(model, expected.model);
      EXPECT_EQ(summary.steps, expected.summary.steps);
      EXPECT_EQ(summary.evaluations, expected.summary.evaluations);
      EXPECT_EQ(summary.stop_reason, expected.summary.stop_reason);
      return breaks;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, Checkpoints, ::testing::ValuesIn(kTrainingCases),
                         ::testing::PrintToStringParamName());

TEST_P(Checkpoints, AFitThatIsBrokenAgainAndAgainEndsInTheSameBits) {
  EXPECT_GE(expect_the_unbroken_bits(is_emulated() ? 4 : 1), 2);
}

TEST_P(Checkpoints, TheStoppingRuleCarriesOn) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  options.max_steps = 0;
  options.tolerance = 0.05;
  ASSERT_EQ(fit(y.view(), options).summary.stop_reason, StopReason::converged);
  EXPECT_GE(expect_the_unbroken_bits(7), 5);
}

TEST_P(Checkpoints, BreaksInAndAfterThePilotFitChangeNothing) {
  if (is_emulated() || options.method != Method::svi) GTEST_SKIP() << "slow, and for SVI";
  use_rows(20001);
  options.batch_size = 8000;
  options.max_steps = 12;
  ASSERT_GT(fit(y.view(), options).summary.pilot_rows, 0);
  EXPECT_GE(expect_the_unbroken_bits(6), 3);
}

TEST_P(Checkpoints, APeriodicOneOutlivesAFailure) {
  if (is_emulated()) GTEST_SKIP() << "the same calls as after cancelling";
  FitOptions failing = resuming();
  failing.checkpoint.seconds = 0;
  failing.on_progress = [](const Progress& now) { return now.step < 5 ? true : throw 0; };
  EXPECT_THROW(fit(y.view(), failing), int);
  FitOptions carrying_on = resuming();
  carrying_on.on_progress = [](const Progress& now) { return now.step >= 5; };
  EXPECT_EQ(fit(y.view(), carrying_on).model, fit(y.view(), options).model);
}

TEST_P(Checkpoints, OneMovesFromTheCpuToTheTestDevice) {
  FitOptions on_cpu = cancelled_at(4);
  on_cpu.device = Device::cpu();
  on_cpu.threads = 1;
  fit(y.view(), on_cpu);
  const double moved = fit(y.view(), resuming()).model.elbo;
  options.device = Device::cpu();
  EXPECT_NEAR(moved, fit(y.view(), options).model.elbo, 1e-6 * std::abs(moved));
}

class CheckpointFaults : public Checkpoints {
 protected:
  CheckpointFaults() {
    options.device = Device::cpu();
    fit(y.view(), cancelled_at(3));
    whole = saved();
  }
  std::string whole;
};
INSTANTIATE_TEST_SUITE_P(, CheckpointFaults, ::testing::Values(kTrainingCases[0]),
                         ::testing::PrintToStringParamName());

TEST_P(CheckpointFaults, OtherDataOrOptionsAreRefusedAndTheFileIsKept) {
  FitOptions other = resuming();
  other.checkpoint.resume = false;
  EXPECT_THAT(refusal(other), HasSubstr("resume from it"));
  other = resuming();
  other.latent_dim = 3;
  EXPECT_THAT(refusal(other), HasSubstr("latent_dim 2, but this one has latent_dim 3"));
  std::swap_ranges(&y(0, 0), &y(1, 0), &y(1, 0));
  EXPECT_THAT(refusal(resuming()), HasSubstr("this one has data"));
  std::swap_ranges(&y(0, 0), &y(1, 0), &y(1, 0));
  y(30, 5) = std::nextafter(y(30, 5), 9.0);
  EXPECT_THAT(refusal(resuming()), HasSubstr("this one has data"));
  EXPECT_EQ(saved(), whole);
}

TEST_P(CheckpointFaults, DamageIsRefused) {
  for (std::size_t at = 0; at < whole.size(); at += 97) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at + 1)}) {
      std::ofstream(checkpoint) << damaged;
      EXPECT_THAT(refusal(resuming()), HasSubstr(at == 0 ? "not a gplvm" : "truncated or corrupt"));
    }
  }
}

TEST_P(CheckpointFaults, AFullDiskLeavesTheLastOneWhole) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{whole.size() / 2, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = refusal(cancelled_at(1));
  setrlimit(RLIMIT_FSIZE, &before);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_THAT(message, HasSubstr("cannot be written"));
  EXPECT_EQ(saved(), whole);
}

TEST_P(CheckpointFaults, APathThatCannotBeWrittenIsRefusedBeforeTraining) {
  FitOptions other = resuming();
  other.checkpoint.path = checkpoint / "below a file";
  other.on_progress = [](const Progress&) -> bool { throw 0; };
  EXPECT_THAT(refusal(other), HasSubstr("cannot be written"));
}

}  // namespace
}  // namespace gplvm::testing
