#include <nlohmann/json.hpp>

#include "cli/program.hpp"

namespace gplvm::test {
namespace {

const std::string kHeader = "user,film,stars,time\n";
const std::string kTriples = " --triples user,film,stars";

/// Fits two of each row's three entries. The ids are numbers with gaps, like MovieLens's.
class Triples : public ProgramTest {
 protected:
  void SetUp() override {
    ProgramTest::SetUp();
    const Numbers values = numbers(read_table("data.csv"));
    std::string text = kHeader;
    for (Index n = 0; n < kRows; ++n) {
      for (Index d = 0; d < 3; ++d) {
        if (d == (n + 2) % 3) continue;
        text += std::to_string(100 + n) + "," + std::to_string(30 - 10 * d) + "," +
                std::to_string(values[3 * n + d]) + ",0\n";
      }
    }
    put("ratings.csv", text);
    ASSERT_TRUE(succeeds(
        run("fit" + kTriples + " ratings.csv -o m.npz --latent-dim 2 --inducing 6 --steps 10")));
    model = load_model("m.npz");
  }

  Gaussians predicted(const std::vector<Position>& positions) {
    return predict(context, model, training_latents(model), positions);
  }

  Context context;
  Model model;
};

TEST_F(Triples, IdsBecomeNamesAndLabels) {
  EXPECT_EQ(model.column_names, (Strings{"30", "20", "10"}));
  EXPECT_EQ(model.labels.at(0).name, "user");
  EXPECT_EQ(model.labels[0].values.at(1), "101");
  EXPECT_EQ(model.observed, read_triples("ratings.csv").data);
  // The ids look like data, and still come through a round trip as labels.
  ASSERT_TRUE(succeeds(run("transform m.npz -o x.csv")));
  ASSERT_TRUE(succeeds(run("decode m.npz x.csv -o y.csv")));
  EXPECT_TRUE(contents("y.csv").starts_with("\"user\",\"30\",\"20\",\"10\"\n\"100\","));
}

TEST_F(Triples, NewRowsUseTheModelsColumns) {
  put("new.csv", kHeader + "ann,10,0.5,0\nann,99,1,0\n");
  const std::string impute = "impute m.npz new.csv -o y.npy" + kTriples;
  EXPECT_TRUE(fails(run(impute), 1, {"new.csv, line 3, column 2", "\"99\"", "--skip-unknown"}));
  const Outcome result = run(impute + " --skip-unknown");
  ASSERT_TRUE(succeeds(result));
  EXPECT_TRUE(mentions(result.err, {"unknown to the model: 1"}));
  EXPECT_EQ(numbers(read_table("y.npy")).at(2), 0.5);
}

TEST_F(Triples, HeldOutEntriesAreMatchedById) {
  put("held.csv", kHeader + "103,10,0.5,0\n7,10,1,0\n");
  const std::string score = "score m.npz held.csv --training-rows --json" + kTriples;
  EXPECT_TRUE(fails(run(score), 1, {"held.csv, line 3, column 1", "row id \"7\""}));
  const auto json = nlohmann::json::parse(run(score + " --skip-unknown").out);
  EXPECT_NEAR(json.at("rmse").get<double>(), std::abs(predicted({{3, 2}}).mean(0, 0) - 0.5), 1e-9);
  EXPECT_EQ(json.at("skipped").get<int>(), 1);
}

TEST_F(Triples, PredictAnswersInTheOrderAsked) {
  put("pairs.csv", "film,user\n10,139\n30,101\n");
  ASSERT_TRUE(succeeds(run("predict m.npz pairs.csv --pairs user,film -o p.csv")));
  const Table table = read_table("p.csv", {.known_labels = {"user", "film"}});
  const auto [mean, variance] = predicted({{39, 2}, {1, 0}});
  EXPECT_EQ(table.column_names, (Strings{"mean", "variance"}));
  EXPECT_EQ(table.labels.at(0), (LabelColumn{"user", {"139", "101"}}));
  EXPECT_EQ(numbers(table), (Numbers{mean(0, 0), variance(0, 0), mean(1, 0), variance(1, 0)}));
  EXPECT_TRUE(fails(run("predict m.npz pairs.csv -o q.csv"), 1, {"pairs.csv, line 2", "\"10\""}));
}

TEST_F(Triples, AHugeTableIsPredictedButNotImputed) {
  constexpr Index kSide = 1000000;  // 8 TB of means.
  Model huge{.latent_mean = Matrix(kSide, 1),
             .latent_variance = Matrix(kSide, 1, 1),
             .inducing = Matrix(1, 1),
             .kernel = {"rbf", {1}, {1}},
             .noise_variance = {1},
             .offset = Numbers(kSide, 0),
             .scale = Numbers(kSide, 1),
             .inducing_mean = Matrix(kSide, 1),
             .basis = Matrix(1, 1, 1),
             .spectrum = Matrix(1, 1, 1),
             .observed = {kSide, std::vector<Index>(kSide + 1, 1), {kSide - 1}, {2}}};
  huge.observed.row_starts[0] = 0;
  save_model("huge.npz", huge);
  EXPECT_EQ(load_model("huge.npz").observed.columns, huge.observed.columns);
  EXPECT_TRUE(fails(run("impute huge.npz -o y.npy"), 1, {"y.npy", "8e+03 GB", "free"}));
  EXPECT_TRUE(succeeds(run("predict huge.npz " + put("p.csv", "1000000,7\n") + " -o p.npy")));
}

}  // namespace
}  // namespace gplvm::test
