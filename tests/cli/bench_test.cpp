#include <nlohmann/json.hpp>

#include "cli/program.hpp"

namespace gplvm::test {
namespace {

class Bench : public ProgramTest {};

constexpr const char* kTiny =
    "bench --device cpu --seconds 0 --rows 200 --columns 4 --latent-dim 2 ";

TEST_F(Bench, ASweepGivesEachCombinationOnce) {
  const Outcome result =
      run(kTiny + std::string("--inducing 4,8 --precision float64,float32 --json"));
  ASSERT_TRUE(succeeds(result));
  const auto report = nlohmann::json::parse(result.out);
  EXPECT_GT(report["devices"][0]["peak_float64"], 0);
  EXPECT_EQ(report["results"].size(), 2U * (6 + 2));
  for (const auto& line : report["results"]) {
    EXPECT_NEAR(line["rows_per_second"].get<double>() * line["seconds"].get<double>(), 200, 1e-6);
    EXPECT_GT(line["share_of_peak"], 0);
  }
}

TEST_F(Bench, TheTableNamesTheDeviceAndWrongFlagsAreRefused) {
  EXPECT_TRUE(
      mentions(run(kTiny + std::string("--operations svi")).out, {"cpu (", "of peak", "svi"}));
  EXPECT_TRUE(fails(run("bench --operations fft"), 2, {"--operations"}));
  EXPECT_TRUE(fails(run("bench --rows 0"), 2, {"--rows"}));
}

}  // namespace
}  // namespace gplvm::test
