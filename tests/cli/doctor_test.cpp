#include "cli/device_check.hpp"
#include "cli/program.hpp"

namespace gplvm::test {
namespace {

using Doctor = FileTest;

bool agree(const std::vector<cli::Probe>& actual, const std::vector<cli::Probe>& expected) {
  std::FILE* report = std::fopen("report", "w");
  const bool result = cli::report_agreement(report, actual, expected);
  std::fclose(report);
  return result;
}

TEST_F(Doctor, NamesTheDevicesOrWhyThereAreNone) {
  const Outcome result = run("doctor");
  ASSERT_TRUE(succeeds(result)) << result.out;
  const CudaInventory inventory = find_cuda_devices();
  EXPECT_TRUE(mentions(
      result.out, {"gplvm ", "cpu (", inventory.devices.empty() ? inventory.why_none : "cuda:0"}));
}

TEST_F(Doctor, CatchesAWrongOrUnwrittenValueInAnyOutput) {
  Context cpu;
  const std::vector<cli::Probe> expected = cli::run_probes(cpu);
  std::vector<cli::Probe> actual = cli::run_probes(cpu);
  ASSERT_TRUE(agree(actual, expected)) << contents("report");
  EXPECT_TRUE(mentions(contents("report"),
                       {"rbf_weighted_statistics_vjp, dense", "rbf_predict_vjp, sparse"}));
  for (cli::Probe& probe : actual) {
    for (Numbers& output : probe.outputs) {
      const double right = output.back();
      for (const double wrong : {2 * right + 1, std::nan("")}) {
        output.back() = wrong;
        EXPECT_FALSE(agree(actual, expected)) << probe.name;
      }
      output.back() = right;
    }
  }
  EXPECT_TRUE(mentions(contents("report"), {"FAILED"}));
}

}  // namespace
}  // namespace gplvm::test
