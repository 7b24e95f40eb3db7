#include <nlohmann/json.hpp>

#include "cli/program.hpp"

namespace gplvm::test {
namespace {

constexpr Index kHoles = kRows / 2;

/// Splits data.csv into seen.csv and hidden.csv, and fits the first.
class Holes : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    Table table = read_table("data.csv");
    Matrix seen(kRows, 3);
    Matrix hidden(kRows, 3, std::nan(""));
    truth = seen.values = numbers(table);
    for (Index n = 0; n < kRows; n += 2) std::swap(seen(n, n % 3), hidden(n, n % 3));
    table.data = std::as_const(hidden).view();
    write_table("hidden.csv", table);
    table.data = std::as_const(seen).view();
    write_table("seen.csv", table);
    given = seen.values;
    fitted = run(fit + "--steps 40");
    ASSERT_TRUE(succeeds(fitted));
  }

  /// Checks filled.csv and v.csv, and returns the error in the holes.
  double filled_rmse() const {
    const Table table = read_table("filled.csv");
    EXPECT_EQ(table.column_names, (Strings{"a", "b", "c"}));
    EXPECT_EQ(table.labels, read_table("seen.csv").labels);
    const Numbers means = numbers(table);
    const Numbers variances = numbers(read_table("v.csv"));
    double squares = 0;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      EXPECT_EQ(variances.at(i) > 0, std::isnan(given[i])) << i;
      EXPECT_TRUE(std::isnan(given[i]) || means.at(i) == given[i]) << i;
      squares += std::pow(means.at(i) - truth[i], 2);
    }
    return std::sqrt(squares / kHoles);
  }

  const std::string fit = "fit seen.csv -o m.npz --latent-dim 2 --inducing 8 ";
  const std::string outputs = " -o filled.csv --variance-output v.csv";
  Numbers truth;
  Numbers given;
  Outcome fitted;
};

TEST_F(Holes, TheModelKeepsItsDataOnlyIfThatHadHoles) {
  EXPECT_TRUE(mentions(fitted.out, {"100 observed, 20 missing"}));
  std::erase_if(given, [](double value) { return std::isnan(value); });
  EXPECT_EQ(load_model("m.npz").observed.values, given);
  ASSERT_TRUE(succeeds(run(kSmallFit + "--steps 2")));
  EXPECT_EQ(load_model("m.npz").observed, SparseMatrix());
}

TEST_F(Holes, CovarianceChoosesTheForm) {
  ASSERT_TRUE(succeeds(run(fit + "--steps 5 --covariance full")));
  EXPECT_EQ(load_model("m.npz").covariances.rows, 3);
  ASSERT_TRUE(succeeds(run(fit + "--steps 5 --covariance shared-basis")));
  EXPECT_EQ(load_model("m.npz").spectrum.rows, 3);
}

TEST_F(Holes, ImputeAndScoreAgreeOnTheTrainingRows) {
  ASSERT_TRUE(succeeds(run("impute m.npz" + outputs)));
  const Outcome result = run("score m.npz hidden.csv --training-rows --json");
  ASSERT_TRUE(succeeds(result));
  const auto json = nlohmann::json::parse(result.out);
  EXPECT_EQ(json.at("entries").get<Index>(), kHoles);
  EXPECT_NEAR(json.at("rmse").get<double>(), filled_rmse(), 1e-9);
  EXPECT_LT(filled_rmse(), 0.4);  // The columns' means give about 0.7.
}

TEST_F(Holes, ImputeFillsNewRowsInTheirOwnOrderOfColumns) {
  ASSERT_TRUE(succeeds(run("impute m.npz seen.csv" + outputs)));
  EXPECT_LT(filled_rmse(), 0.4);
  ASSERT_TRUE(succeeds(run("impute m.npz " + put("new.csv", "b,c,a\n0.25,,0.75\n") + outputs)));
  const Table table = read_table("filled.csv");
  EXPECT_EQ(table.column_names, (Strings{"b", "c", "a"}));
  EXPECT_EQ(numbers(table).at(0), 0.25);
  EXPECT_EQ(numbers(table).at(2), 0.75);
  EXPECT_GT(numbers(read_table("v.csv")).at(1), 0);
}

TEST_F(Holes, ScoreFindsTheLatentsOfNewRows) {
  const Model model = load_model("m.npz");
  const Table table = read_table("data.csv");
  Context context;
  const Score expected =
      score(context, model, transform(context, model, table.data).as_latents(), table.data);
  const auto json = nlohmann::json::parse(run("score m.npz data.csv --json").out);
  EXPECT_EQ(json.at("rmse").get<double>(), expected.rmse);
  EXPECT_EQ(json.at("nlpd_per_row").get<double>(), expected.nlpd_per_row);
  EXPECT_TRUE(mentions(run("score m.npz data.csv").out, {"120, reconstructed", "RMSE", "NLPD"}));
}

TEST_F(Holes, PredictCountsRowsWhoseLabelsRepeat) {
  ASSERT_TRUE(succeeds(run("impute m.npz -o filled.npy")));
  const double expected = numbers(read_table("filled.npy")).at(2 * 3 + 2);
  put("names.csv", "3,c\n");
  put("numbers.csv", "3,3\n");
  for (const std::string pairs : {"names.csv", "numbers.csv --by-number"}) {
    ASSERT_TRUE(succeeds(run("predict m.npz " + pairs + " -o p.npy")));
    EXPECT_NEAR(numbers(read_table("p.npy")).at(0), expected, 1e-9);
  }
}

TEST_F(Holes, BadRequestsLeaveNoOutput) {
  EXPECT_TRUE(fails(run("impute m.npz -o x.csv --variance-output v.txt"), 1, {"v.txt"}));
  EXPECT_TRUE(fails(run("impute m.npz -o x.csv --variance-output ./x.csv"), 1, {"its own"}));
  put("new.csv", "a,b,c\nNA,NA,NA\n");
  EXPECT_TRUE(fails(run("score m.npz new.csv"), 1, {"new.csv", "every value is missing"}));
  EXPECT_TRUE(fails(run("score m.npz new.csv --training-rows"), 1, {"new.csv", "model's 40"}));
  EXPECT_TRUE(fails(run("impute m.npz -o x.csv --skip-unknown"), 2, {"DATA"}));
  EXPECT_FALSE(std::filesystem::exists("x.csv"));
}

}  // namespace
}  // namespace gplvm::test
