// Fits that are stopped by a signal and carried on, alone or under MPI.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "cli/program.hpp"

namespace gplvm::test {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

const std::string kCheckpoint = "m.npz.checkpoint";
const std::string kEndless = kSmallFit + "--batch-size 8 --steps 100000000 --tolerance 0 ";

pid_t start(const std::string& shell_command) {
  const pid_t child = fork();
  if (child == 0) _exit(execl("/bin/sh", "sh", "-c", shell_command.c_str(), nullptr));
  return child;
}

Outcome wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return outcome(status);
}

template <class Condition>
void wait_until(Condition condition) {
  for (int waited = 0; waited < 60'000 && !condition(); ++waited) usleep(1000);
}

using Resume = ProgramTest;

TEST_F(Resume, ASignalLeavesAModelAndACheckpointThatNothingElseReplaces) {
  for (const int signal : {SIGINT, SIGTERM}) {
    fs::remove("stderr");
    const pid_t child = start(command(kEndless + "--json --resume"));
    wait_until([] { return contents("stderr").find("step ") != std::string::npos; });
    kill(child, signal);
    const Outcome result = wait_for(child);
    EXPECT_EQ(result.status, 128 + signal);
    EXPECT_EQ(nlohmann::json::parse(result.out).at("resumed").get<bool>(), signal == SIGTERM);
    EXPECT_TRUE(mentions(result.err, {"--resume"}));
    EXPECT_EQ(load_model("m.npz").latent_mean.rows, kRows);
  }
  const std::string saved = contents(kCheckpoint);
  EXPECT_TRUE(fails(run(kEndless), 1, {kCheckpoint, "--resume"}));
  EXPECT_TRUE(fails(run(kEndless + "--resume --seed 1"), 1, {kCheckpoint, "seed 0", "seed 1"}));
  put("data.csv", contents("data.csv") + "even,1,2,3\n");
  EXPECT_TRUE(fails(run(kEndless + "--resume"), 1, {kCheckpoint, "40 x 3", "41 x 3"}));
  EXPECT_EQ(contents(kCheckpoint), saved);
}

// GPLVM_TEST_KILLS sets how many runs are killed.
TEST_F(Resume, RunsThatAreKilledAtRandomEndInTheUnbrokenModel) {
  const char* asked = std::getenv("GPLVM_TEST_KILLS");
  const int kills = asked != nullptr ? std::atoi(asked) : 12;
  put("holes.csv", contents("data.csv") + "even,NA,0.5,0.1\n");
  const std::string common = " -o m.npz --latent-dim 2 --inducing 6 --checkpoint-seconds 0 --json ";
  const std::string fits[] = {"fit data.csv" + common + "--steps 40",
                              "fit holes.csv" + common + "--steps 40",
                              "fit data.csv" + common + "--steps 1000 --batch-size 8",
                              "fit holes.csv" + common + "--steps 1000 --batch-size 8",
                              "fit holes.csv" + common + "--steps 1000 --covariance shared-basis"};
  std::mt19937 random(0);
  int killed = 0, resumed = 0, with_model = 0;
  for (int attempt = 0; killed < kills && attempt < 10 * kills; ++attempt) {
    const std::string& fit = fits[attempt % std::size(fits)];
    const auto began = Clock::now();
    ASSERT_TRUE(succeeds(run(fit)));
    const auto duration = Clock::now() - began;
    const std::string unbroken = contents("m.npz");
    fs::remove("m.npz");

    const pid_t child = start(command(fit));
    std::this_thread::sleep_for(duration * std::uniform_real_distribution(0.0, 1.0)(random));
    kill(child, SIGKILL);
    if (wait_for(child).status == 0) continue;  // It had finished.
    ++killed;
    if (fs::exists("m.npz")) {
      ++with_model;
      ASSERT_EQ(contents("m.npz"), unbroken) << fit;
    }
    const Outcome result = run(fit + " --resume");
    ASSERT_TRUE(succeeds(result)) << fit;
    resumed += nlohmann::json::parse(result.out).at("resumed").get<bool>() ? 1 : 0;
    ASSERT_TRUE(contents("m.npz") == unbroken) << fit;
    ASSERT_FALSE(fs::exists(kCheckpoint));
  }
  EXPECT_EQ(killed, kills);
  EXPECT_GT(resumed, 0);
  std::printf("%d runs killed: %d left a checkpoint, %d a model\n", killed, resumed, with_model);
}

class Mpi : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    if (std::string_view(GPLVM_MPIRUN).empty()) GTEST_SKIP() << "this build has no MPI";
    // 43 rows, so that neither 2 ranks nor 4 get even shares.
    const std::string complete = contents("data.csv") + "even,1,0,0\neven,0,1,0\neven,0,0,1\n";
    put("data.csv", complete);
    put("holes.csv", complete.substr(0, complete.size() - 2) + "NA\n");
  }

  /// `prefix` is shell code that each rank runs first.
  static std::string mpirun(int ranks, const std::string& arguments,
                            const std::string& prefix = "") {
    put("rank.sh", prefix + "\nexec '" GPLVM_PROGRAM "' " + arguments);
    return "exec '" GPLVM_MPIRUN
           "' --allow-run-as-root --oversubscribe --mca btl self,vader "
           "--mca mpi_yield_when_idle 1 -n " +
           std::to_string(ranks) + " sh rank.sh >stdout 2>stderr </dev/null";
  }
  static Outcome run_ranks(int ranks, const std::string& arguments,
                           const std::string& prefix = "") {
    return wait_for(start(mpirun(ranks, arguments, prefix)));
  }
};

void expect_near(const Numbers& actual, const Numbers& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance * (1 + std::abs(expected[i]))) << i;
}

// A step of L-BFGS is the gradient times a length, so equal steps mean equal gradients.
TEST_F(Mpi, OneTwoAndFourRanksTakeTheSameSteps) {
  for (const std::string variant : {"data.csv", "holes.csv", "holes.csv --batch-size 43"}) {
    const std::string fit = "fit " + variant + " -o m.npz --latent-dim 2 --inducing 6 --steps 4";
    ASSERT_TRUE(succeeds(run(fit)));
    const Model expected = load_model("m.npz");
    for (const int ranks : {1, 2, 4}) {
      SCOPED_TRACE(variant + ", ranks: " + std::to_string(ranks));
      const Outcome result = run_ranks(ranks, fit + " --json");
      ASSERT_TRUE(succeeds(result));
      const Model model = load_model("m.npz");
      EXPECT_EQ(nlohmann::json::parse(result.out).at("elbo").get<double>(), model.elbo);
      expect_near(model.elbo_trace, expected.elbo_trace, 1e-9);
      expect_near(model.inducing.values, expected.inducing.values, 1e-9);
      expect_near(model.latent_mean.values, expected.latent_mean.values, 1e-9);
      EXPECT_EQ(model.labels, expected.labels);
      EXPECT_EQ(model.observed, expected.observed);
    }
  }
}

TEST_F(Mpi, ARankThatDiesLeavesACheckpointThatAnotherNumberResumes) {
  const std::string fit = kEndless + "--checkpoint-seconds 0 --json --resume";
  const std::string note_pid = "echo $$ >pid$OMPI_COMM_WORLD_RANK";
  pid_t launcher = start(mpirun(2, fit, note_pid));
  wait_until([] { return fs::exists(kCheckpoint); });
  kill(std::stoi(contents("pid1")), SIGKILL);
  EXPECT_NE(wait_for(launcher).status, 0);
  EXPECT_FALSE(fs::exists("m.npz"));

  fs::remove("stderr");
  launcher = start(mpirun(3, fit, note_pid));
  wait_until([] { return contents("stderr").find("step ") != std::string::npos; });
  kill(std::stoi(contents("pid2")), SIGTERM);
  const Outcome result = wait_for(launcher);
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_TRUE(mentions(result.out, {"\"resumed\":true", "cancelled"}));
  EXPECT_EQ(load_model("m.npz").latent_mean.rows, 43);
}

TEST_F(Mpi, ARankThatFailsEndsTheJobWithItsMessage) {
  Matrix table(10, 2, 1);
  table(8, 1) = HUGE_VAL;
  write_table("bad.npy", {.data = std::as_const(table).view()});
  EXPECT_TRUE(fails(run_ranks(2, "fit bad.npy -o m.npz"), 1, {"rank 1", "inf", "(8, 1)"}));
  EXPECT_TRUE(fails(run_ranks(2, "fit data.csv -o m$OMPI_COMM_WORLD_RANK.npz"), 1, {"the same"}));
}

}  // namespace
}  // namespace gplvm::test
