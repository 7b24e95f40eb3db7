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
  EXPECT_EQ(table.labels[0].values[1], "=odd");
  EXPECT_TRUE(mentions(contents("x.csv"), {"\"'=odd\""}));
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

TEST_F(Transform, NewRowsAreMatchedByNameOrElseByCount) {
  put("new.csv", "a,b,c\n0.8,,0.1\n0.9,0.2,-0.5\n");
  Context context;
  const Embedding expected = transform(context, load_model("m.npz"), read_table("new.csv").data);
  write_table("new.npy", read_table("new.csv"));
  put("turned.csv", "b,c,group,a\n,0.1,7,0.8\n0.2,-0.5,odd,0.9\n");
  for (const std::string file : {"new.csv", "new.npy", "turned.csv"}) {
    ASSERT_TRUE(succeeds(run("transform m.npz " + file + " -o x.csv --device cpu --threads 1")));
    EXPECT_EQ(numbers(read_table("x.csv", {.known_labels = {"group"}})), expected.mean.values);
  }
  EXPECT_TRUE(mentions(contents("x.csv"), {"\"group\"", "\"7\"", "\"odd\""}));
}

TEST_F(Transform, OtherColumnsAreRefused) {
  const auto attempt = [](std::string_view text) {
    return run("transform m.npz " + put("new.csv", text) + " -o x.csv");
  };
  EXPECT_TRUE(fails(attempt("a,b,z\n1,2,3\n"), 1, {"new.csv", "no column \"z\""}));
  EXPECT_TRUE(fails(attempt("a,b,b\n1,2,3\n"), 1, {"new.csv", "no further column \"b\""}));
  EXPECT_TRUE(fails(attempt("a,c\n1,2\n"), 1, {"new.csv", "\"b\" is absent"}));
  EXPECT_TRUE(fails(attempt("0.5,2\n"), 1, {"new.csv", "2 columns", "has 3"}));
  EXPECT_FALSE(std::filesystem::exists("x.csv"));
}

TEST_F(Transform, UnknownColumnsCanBeLeftOut) {
  put("new.csv", "C,extra,a,b\n0.1,9,0.8,0.3\n");
  EXPECT_TRUE(fails(run("impute m.npz new.csv -o x.csv"), 1, {"\"extra\"", "--skip-unknown"}));
  for (const std::string flag : {"--skip-unknown", "--drop extra", "--columns 1,a:b"}) {
    ASSERT_TRUE(succeeds(run("impute m.npz new.csv -o x.csv " + flag)));
    EXPECT_EQ(contents("x.csv"), "\"C\",\"a\",\"b\"\n0.1,0.8,0.3\n");
  }
}

TEST_F(Transform, InfinityInAMappedArrayIsRefused) {
  const Numbers values = {1, 2, 3, 4, INFINITY, 6};
  write_table("new.npy", {MatrixView<const double>(values.data(), 2, 3)});
  EXPECT_TRUE(fails(run("transform m.npz new.npy -o x.csv"), 1, {"new.npy", "[1, 1]", "finite"}));
  EXPECT_TRUE(fails(run("fit new.npy -o n.npz"), 1, {"new.npy", "(1, 1)", "inf"}));
}

TEST_F(Transform, DecodeReadsWhatItWrites) {
  const Model model = load_model("m.npz");
  Context context;
  for (const bool variances : {false, true}) {
    ASSERT_TRUE(
        succeeds(run(std::string("transform m.npz -o x.csv") + (variances ? " --variances" : ""))));
    ASSERT_TRUE(succeeds(run("decode m.npz x.csv -o y.csv --variance-output v.npy")));
    Latents<const double> latents = training_latents(model);
    if (!variances) latents.variance = {};
    const Gaussians expected = decode(context, model, latents);
    const Table table = read_table("y.csv");
    EXPECT_EQ(numbers(table), expected.mean.values);
    EXPECT_EQ(numbers(read_table("v.npy")), expected.variance.values);
    EXPECT_EQ(table.column_names, model.column_names);
    EXPECT_EQ(table.labels.at(0).name, "group");
  }
}

TEST_F(Transform, DecodeRefusesOtherLatents) {
  const auto attempt = [](std::string_view text) {
    return run("decode m.npz " + put("x.csv", text) + " -o y.csv");
  };
  EXPECT_TRUE(fails(attempt("0.5,2,3\n"), 1, {"x.csv", "3 columns", "2 means"}));
  EXPECT_TRUE(fails(attempt("0.5,2,3,-1\n"), 1, {"x.csv, row 1, variance_2", "negative"}));
  EXPECT_TRUE(fails(attempt("0.5,NA\n"), 1, {"x.csv, line 1, column 2", "missing"}));
  EXPECT_TRUE(fails(attempt("latent_2,latent_1\n1,2\n"), 1, {"x.csv", "order"}));
  EXPECT_FALSE(std::filesystem::exists("y.csv"));
}

TEST_F(Transform, BadFilesLeaveNoOutput) {
  put("cut.npz", contents("m.npz").substr(0, 500));
  EXPECT_TRUE(fails(run("transform cut.npz -o x.csv"), 1, {"cut.npz", "truncated"}));
  EXPECT_TRUE(fails(run("transform data.csv -o x.csv"), 1, {"data.csv", "not a .npz"}));
  EXPECT_TRUE(fails(run("transform m.npz -o ./m.npz"), 1, {"is the input"}));
  EXPECT_TRUE(fails(run("transform m.npz -o x.txt"), 1, {".csv or .npy"}));
  EXPECT_TRUE(fails(run("transform m.npz data.csv -o data.csv"), 1, {"is the input"}));
  EXPECT_TRUE(fails(run("transform m.npz '' -o x.csv"), 2, {"DATA", "empty"}));
  EXPECT_TRUE(fails(run("transform m.npz data.csv -o x.csv --device cuda:99"), 1, {"cuda"}));
  EXPECT_TRUE(fails(run("impute m.npz -o x.csv"), 1, {"m.npz", "no holes", "DATA"}));
  EXPECT_FALSE(std::filesystem::exists("x.csv"));
}

}  // namespace
}  // namespace gplvm::test
