#include "cli/program.hpp"

namespace gplvm::test {
namespace {

class Transform : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    ASSERT_TRUE(succeeds(run(kSmallFit + "--steps 5")));
  }
};

TEST_F(Transform, CsvHoldsLabelsAndMeans) {
  ASSERT_TRUE(succeeds(run("transform m.npz -o x.csv")));
  const Table table = read_table("x.csv");
  EXPECT_EQ(table.column_names, (Strings{"latent_1", "latent_2"}));
  EXPECT_EQ(numbers(table), load_model("m.npz").latent_mean.values);
  EXPECT_EQ(table.labels.at(0).name, "group");
  EXPECT_EQ(table.labels[0].values[0], "even");
  EXPECT_EQ(table.labels[0].values[1], "'=odd");
}

TEST_F(Transform, VariancesFollowTheMeans) {
  const Outcome result = run("transform m.npz -o x.npy --variances");
  ASSERT_TRUE(succeeds(result));
  EXPECT_TRUE(mentions(result.err, {"labels"}));
  const Model model = load_model("m.npz");
  Numbers expected;
  for (Index n = 0; n < kRows; ++n) {
    expected.insert(expected.end(), {model.latent_mean(n, 0), model.latent_mean(n, 1),
                                     model.latent_variance(n, 0), model.latent_variance(n, 1)});
  }
  EXPECT_EQ(numbers(read_table("x.npy")), expected);
}

TEST_F(Transform, BadFilesLeaveNoOutput) {
  put("cut.npz", contents("m.npz").substr(0, 500));
  EXPECT_TRUE(fails(run("transform cut.npz -o x.csv"), 1, {"cut.npz", "truncated"}));
  EXPECT_TRUE(fails(run("transform data.csv -o x.csv"), 1, {"data.csv", "not a .npz"}));
  EXPECT_TRUE(fails(run("transform m.npz -o ./m.npz"), 1, {"is the input"}));
  EXPECT_TRUE(fails(run("transform m.npz -o x.txt"), 1, {".csv or .npy"}));
  EXPECT_TRUE(fails(run("transform m.npz data.csv -o x.csv"), 2, {"data.csv"}));
  EXPECT_FALSE(std::filesystem::exists("x.csv"));
}

}  // namespace
}  // namespace gplvm::test
