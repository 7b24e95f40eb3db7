// The model's choices and the facts about rows, through the command line.
#include <nlohmann/json.hpp>

#include "cli/program.hpp"

namespace gplvm::test {
namespace {

class Choices : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    std::string text = "run,t,dose,size,a,b,c\n";
    for (int n = 0; n < 20; ++n) {
      text += (n < 10 ? "x," : "y,") + std::to_string(n % 10) + "," + std::to_string(n % 3) + "," +
              std::to_string(1 + n % 2);
      for (int d = 1; d <= 3; ++d) text += "," + std::to_string((n * d) % 7);
      text += "\n";
    }
    put("counts.csv", text);
  }
  const std::string small = " -o m.npz --latent-dim 2 --inducing 5 --steps 8 ";
};

TEST_F(Choices, FactsComeFromNamedColumnsAndNewRowsNeedThemToo) {
  const std::string facts = " --time t --sequence run --covariates dose --exposure size";
  ASSERT_TRUE(succeeds(
      run("fit counts.csv" + small +
          "--likelihood poisson --latent full --kernel 'matern32(1-2) + linear(3)'" + facts)));
  const Model model = load_model("m.npz");
  EXPECT_EQ(model.column_names, (std::vector<std::string>{"a", "b", "c"}));
  EXPECT_EQ(model.latent_mean(5, 2), 2);
  EXPECT_NEAR(model.row_offset(1, 0) - model.row_offset(0, 0), std::log(2), 1e-12);
  EXPECT_GT(model.time_scale, 0);
  EXPECT_TRUE(succeeds(run("score m.npz counts.csv" + facts)));
  EXPECT_TRUE(succeeds(run("score m.npz counts.csv --training-rows")));
  EXPECT_TRUE(fails(run("score m.npz counts.csv"), 1, {"covariates"}));
  EXPECT_TRUE(fails(run("fit counts.csv" + small + "--time t"), 1, {"time must not fall"}));
}

TEST_F(Choices, FactsMayHaveAFileOfTheirOwnAndExposureMayBeTheRowsTotal) {
  const std::string counts =
      "fit counts.csv" + small + "--columns a:c --likelihood negative-binomial ";
  ASSERT_TRUE(succeeds(run(counts + "--library-size --facts counts.csv --prior-mean t,dose")));
  const Model model = load_model("m.npz");
  EXPECT_NEAR(model.row_offset(2, 0) - model.row_offset(1, 0), std::log(12.0 / 6), 1e-12);
  EXPECT_GT(model.latent_mean(9, 0), 6);
  EXPECT_TRUE(fails(run(counts + "--facts data.csv --covariates a"), 1, {"data.csv", "rows"}));
}

TEST_F(Choices, StartingValuesCanBeFrozen) {
  put("z.csv", "0,0\n1,0\n0,1\n-1,0\n0,-1\n");
  ASSERT_TRUE(succeeds(
      run("fit data.csv" + small +
          "--start-inducing z.csv --lengthscale 1 --variance 1 --freeze inducing,kernel")));
  const Model model = load_model("m.npz");
  EXPECT_EQ(model.inducing.values, (std::vector<double>{0, 0, 1, 0, 0, 1, -1, 0, 0, -1}));
  EXPECT_EQ(model.kernel, (Kernel{"rbf", {1, 1}, {1}}));
  EXPECT_TRUE(fails(run("fit data.csv" + small + "--freeze all"), 2, {"--freeze"}));
  EXPECT_TRUE(fails(run("fit data.csv" + small + "--kernel matern"), 1, {"matern32"}));
}

}  // namespace
}  // namespace gplvm::test
