// Tables too large for one block of the commands that stream their output.
#include <nlohmann/json.hpp>

#include "cli/program.hpp"

namespace gplvm::test {
namespace {

constexpr Index kManyRows = 1100;
constexpr Index kManyColumns = 8000;  // 1,048 rows fill a block.

/// A model with one entry in each row. It need not be a good one.
class Blocks : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    for (Index n = 0; n < kManyRows; ++n) {
      model.latent_mean(n, 0) = std::sin(n);
      model.labels[0].values.push_back("r" + std::to_string(n));
      model.observed.row_starts.push_back(n + 1);
      model.observed.columns.push_back(static_cast<std::int32_t>(7 * n));
      model.observed.values.push_back(static_cast<double>(n % 5));
      triples += model.labels[0].values[n] + "," + std::to_string(7 * n + 1) + "," +
                 std::to_string(n % 5) + "\n";
    }
    save_model("m.npz", model);
    put("t.csv", triples);
  }

  Model model{.latent_mean = Matrix(kManyRows, 1),
              .latent_variance = Matrix(kManyRows, 1, 0.1),
              .inducing = Matrix(1, 1, 0.5),
              .kernel = {"rbf", {1}, {1}},
              .noise_variance = {1},
              .offset = Numbers(kManyColumns, 0),
              .scale = Numbers(kManyColumns, 1),
              .inducing_mean = Matrix(kManyColumns, 1, 2),
              .basis = Matrix(1, 1, 1),
              .spectrum = Matrix(1, 1, 1),
              .observed = {kManyColumns},
              .labels = {{"id"}}};
  std::string triples = "id,column,value\n";
  const std::string data = " m.npz t.csv --triples id,column,value ";
  Context context;
};

TEST_F(Blocks, ImputeKeepsEachRowWithItsLatent) {
  ASSERT_TRUE(succeeds(run("impute m.npz -o y.npy")));
  const Table table = read_table("y.npy");
  const auto filled = std::get<MatrixView<const double>>(table.dense());
  ASSERT_EQ(filled.rows, kManyRows);
  std::vector<Position> holes;
  for (Index n = 0; n < kManyRows; ++n) holes.push_back({n, 1});
  const Matrix expected = predict(context, model, training_latents(model), holes).mean;
  for (Index n = 0; n < kManyRows; ++n) {
    ASSERT_EQ(filled(n, 7 * n), n % 5) << n;
    ASSERT_NEAR(filled(n, 1), expected(n, 0), 1e-12) << n;
  }
}

TEST_F(Blocks, TransformGivesWhatOneCallGives) {
  ASSERT_TRUE(succeeds(run("transform" + data + "-o x.csv")));
  const Table table = read_table("x.csv");
  EXPECT_EQ(table.labels, model.labels);
  const Numbers found = numbers(table);
  const Matrix expected = transform(context, model, model.observed.view()).mean;
  for (Index n = 0; n < kManyRows; ++n) ASSERT_NEAR(found.at(n), expected(n, 0), 1e-6) << n;
}

TEST_F(Blocks, ScoreGivesWhatOneCallGives) {
  const auto json = nlohmann::json::parse(run("score" + data + "--training-rows --json").out);
  const Score expected = score(context, model, training_latents(model), model.observed.view());
  EXPECT_EQ(json.at("entries").get<Index>(), kManyRows);
  EXPECT_NEAR(json.at("rmse").get<double>(), expected.rmse, 1e-12);
  EXPECT_NEAR(json.at("nlpd_per_entry").get<double>(), expected.nlpd_per_entry, 1e-12);
  EXPECT_NEAR(json.at("nlpd_per_row").get<double>(), expected.nlpd_per_row, 1e-12);
}

}  // namespace
}  // namespace gplvm::test
