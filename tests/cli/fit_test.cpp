#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/program.hpp"
#include "gplvm/fit.hpp"

namespace gplvm::test {
namespace {

namespace fs = std::filesystem;
using Fit = ProgramTest;

TEST_F(Fit, SummarisesForPeopleAndLogsProgress) {
  const Outcome result = run(kSmallFit + "--steps 20 --device cpu");
  ASSERT_TRUE(succeeds(result));
  EXPECT_TRUE(mentions(result.out, {"40 rows x 3 columns", "\"group\"", "device   cpu", "collapsed",
                                    "nats", "stopped", "relevance", "median variance"}));
  EXPECT_TRUE(mentions(result.err, {"step ", "bound "}));
  EXPECT_EQ(result.err.find('\r'), std::string::npos);
  EXPECT_EQ(load_model("m.npz").column_names, (Strings{"a", "b", "c"}));
}

TEST_F(Fit, JsonDescribesTheSavedModel) {
  const Outcome result = run(kSmallFit + "--steps 20 --tolerance 0 --device cpu --json");
  ASSERT_TRUE(succeeds(result));
  const auto json = nlohmann::json::parse(result.out);
  const Model model = load_model("m.npz");
  EXPECT_EQ(json.at("elbo").get<double>(), model.elbo);
  EXPECT_EQ(json.at("relevance").get<Numbers>(), model.relevance());
  EXPECT_EQ(json.at("noise").get<Numbers>(), model.noise_in_data_units());
  EXPECT_EQ(json.at("steps").get<int>(), 20);
  EXPECT_GT(json.at("seconds").get<double>(), 0);
  EXPECT_EQ(json.at("device").get<std::string>(), "cpu");
  EXPECT_EQ(json.at("stop_reason").get<std::string>(), to_string(StopReason::step_limit));
}

TEST_F(Fit, FlagsGiveWhatTheLibraryGives) {
  ASSERT_TRUE(succeeds(
      run(kSmallFit + "--method svi --batch-size 16 --steps 030 --seed 7 --tolerance 0 --threads 1 "
                      "--noise per-column --scale per-column --device cpu --latent bayesian "
                      "--kernel rbf --likelihood gaussian")));
  const Table table = read_table("data.csv");
  Model expected = fit(table.data, {.latent_dim = 2,
                                    .inducing = 6,
                                    .method = Method::svi,
                                    .noise_per_column = true,
                                    .scale_per_column = true,
                                    .batch_size = 16,
                                    .max_steps = 30,
                                    .tolerance = 0,
                                    .device = Device::cpu(),
                                    .threads = 1,
                                    .seed = 7})
                       .model;
  expected.column_names = table.column_names;
  expected.labels = table.labels;
  EXPECT_TRUE(load_model("m.npz") == expected);
}

TEST_F(Fit, NpyAndCsvGiveTheSameFit) {
  write_table("data.npy", read_table("data.csv"));
  ASSERT_TRUE(succeeds(run(kSmallFit + "--steps 5")));
  ASSERT_TRUE(succeeds(run("fit data.npy -o n.npz --latent-dim 2 --inducing 6 --steps 5")));
  EXPECT_EQ(load_model("n.npz").elbo, load_model("m.npz").elbo);
}

TEST_F(Fit, CsvFlagsReachTheReader) {
  put("t.csv", "1;2;3;4\n7;0,5;2;1\n8;1,5;1;3\n9;2;0,25;0\n");
  ASSERT_TRUE(
      succeeds(run("fit --labels 1,4 t.csv -o m.npz --header yes --delimiter semicolon "
                   "--decimal comma --latent-dim 1 --inducing 2 --steps 2")));
  EXPECT_EQ(load_model("m.npz").column_names, (Strings{"2", "3"}));
}

TEST_F(Fit, WrongFlagsAreUsageErrors) {
  for (const std::string flag :
       {"--latent pointy", "--likelihood gamma", "--method newton", "--noise 1", "--latent-dim -1",
        "--inducing 9999999", "--steps 1.5", "--seed -1", "--tolerance nan", "--device tpu",
        "--covariance diagonal", "--triples 1,2", "--checkpoint-seconds -1"}) {
    EXPECT_TRUE(fails(run("fit data.csv -o m.npz " + flag), 2, {flag.substr(0, flag.find(' '))}));
  }
  EXPECT_TRUE(fails(run("fit data.csv"), 2, {"--output"}));
  EXPECT_TRUE(fails(run(""), 2, {"fit", "transform", "doctor"}));
  EXPECT_TRUE(fails(run(kSmallFit + "--method collapsed --batch-size 8"), 1, {"batch"}));
  EXPECT_FALSE(fs::exists("m.npz"));
}

TEST_F(Fit, FailuresNameTheirCauseAndKeepTheOldModel) {
  put("m.npz", "old");
  EXPECT_TRUE(fails(run(kSmallFit + "--device cuda:99"), 1, {"cuda"}));
  put("data.csv", "a,b\n1,2\n3,4..5\n");
  EXPECT_TRUE(fails(run(kSmallFit), 1, {"data.csv, line 3, column 2", "4..5", "--labels b"}));
  EXPECT_EQ(contents("m.npz"), "old");
}

TEST_F(Fit, BadOutputsAreRefusedBeforeTraining) {
  const Outcome result = run("fit data.csv -o absent/m.npz");
  EXPECT_TRUE(fails(result, 1, {"absent/m.npz", "cannot be written"}));
  EXPECT_EQ(result.err.find("step "), std::string::npos);
  fs::create_symlink("data.csv", "link.npz");
  EXPECT_TRUE(fails(run("fit data.csv -o link.npz"), 1, {"is the input"}));
  EXPECT_TRUE(fails(run("fit data.csv -o other.csv"), 1, {".npz"}));
}

TEST_F(Fit, CarriesTheQpcrLabels) {
  const std::string data = GPLVM_DATA_DIR "/guo_qpcr/guo_qpcr.csv";
  if (!fs::exists(data)) GTEST_SKIP() << data << " is absent";
  ASSERT_TRUE(succeeds(run("fit '" + data + "' -o m.npz --latent-dim 2 --inducing 8 --steps 3")));
  EXPECT_EQ(load_model("m.npz").column_names.size(), 48U);
  ASSERT_TRUE(succeeds(run("transform m.npz -o x.csv")));
  EXPECT_EQ(std::ranges::count(read_table("x.csv").labels.at(0).values, "32 TE"), 60);
}

TEST_F(Fit, DemoFindsItsThreeDimensions) {
  const Outcome result = run("demo");
  ASSERT_TRUE(succeeds(result));
  EXPECT_TRUE(mentions(result.out, {"3 of 8 dimensions are in use"}));
}

}  // namespace
}  // namespace gplvm::test
