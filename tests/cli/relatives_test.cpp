#include <nlohmann/json.hpp>

#include "cli/program.hpp"
#include "gplvm/pca.hpp"

namespace gplvm::test {
namespace {

using Relatives = ProgramTest;

Matrix numbers_in(const std::string& path) {
  const Table table = read_table(path);
  const auto view = std::get<MatrixView<const double>>(table.dense());
  Matrix values(view.rows, view.cols);
  for (Index n = 0; n < view.rows; ++n) std::copy_n(view.row(n), view.cols, &values(n, 0));
  return values;
}

nlohmann::json report_of(const std::string& arguments) {
  const Outcome result = run(arguments + " --device cpu --json");
  EXPECT_TRUE(succeeds(result));
  return nlohmann::json::parse(result.out);
}

TEST_F(Relatives, EachKindOfPcaWritesWhatTheLibraryGives) {
  Context context(Device::cpu());
  const Matrix y = numbers_in("data.csv");
  const Pca pca = fit_pca(context, y.view(), 2);
  EXPECT_EQ(report_of("pca data.csv -o out.csv")["variances"], pca.variances);
  EXPECT_EQ(numbers_in("out.csv"), transform(context, pca, y.view()));
  EXPECT_TRUE(contents("out.csv").starts_with(R"("group","latent_1","latent_2")"));

  EXPECT_EQ(report_of("pca data.csv -o out.npy --probabilistic")["noise"], pca.noise_variance());
  EXPECT_EQ(numbers_in("out.npy"), ppca_posterior(context, pca, y.view()).mean);

  put("new.csv", "c,other,a,b\n3,9,1,2\n");
  Matrix row(1, 3);
  row.values = {1, 2, 3};
  EXPECT_TRUE(
      succeeds(run("pca data.csv -o out.npy --kernel matern32 --lengthscale 2 "
                   "--components 3 --new-rows new.csv --device cpu")));
  EXPECT_EQ(
      numbers_in("out.npy"),
      transform(context, fit_kernel_pca(context, y.view(), 3, {"matern32", {2}}), row.view()));
}

TEST_F(Relatives, PcaSaysWhatItCannotDo) {
  EXPECT_TRUE(fails(run("pca data.csv -o out.csv --components 4"), 1, {"from 1 to 3"}));
  EXPECT_TRUE(fails(run("pca data.csv -o out.csv --lengthscale 4"), 2, {"--kernel"}));
  EXPECT_TRUE(fails(run("pca data.csv -o out.csv --kernel cubic"), 1, {"cubic", "matern32"}));
  EXPECT_TRUE(fails(run("pca data.csv -o data.csv"), 1, {"input"}));
}

}  // namespace
}  // namespace gplvm::test
