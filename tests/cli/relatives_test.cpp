#include <nlohmann/json.hpp>

#include "cli/program.hpp"
#include "gplvm/pca.hpp"
#include "gplvm/regression.hpp"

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

TEST_F(Relatives, RegressionWritesWhatTheLibraryGives) {
  const Matrix table = numbers_in("data.csv");
  const auto x = table.view().col_range(0, 2);
  const Regression fitted = fit_regression({x}, table.view().col_range(2, 1),
                                           {.kernel = "matern52", .device = Device::cpu()});
  Context context(Device::cpu());
  const Regressor regressor(context, fitted.model);
  put("at.csv", "b,a\n0.2,0.1\n0.4,0.3\n");
  Matrix at(2, 2);
  at.values = {0.1, 0.2, 0.3, 0.4};
  const std::string command =
      "regress data.csv --outputs c --kernel matern52 --at at.csv -o o.csv ";
  const auto report = report_of(command + "--variance-output v.npy --covariance-output c.npy");
  EXPECT_EQ(report["log_marginal_likelihood"], fitted.objective);
  EXPECT_EQ(report["lengthscale"], fitted.kernel().lengthscale);
  EXPECT_EQ(numbers_in("o.csv"), regressor.mean({at.view()}));
  EXPECT_EQ(numbers_in("v.npy"), regressor.predict({at.view()}).variance);
  EXPECT_EQ(numbers_in("c.npy"), regressor.exact().covariance(at.view()));

  report_of(command + "--samples 3 --seed 4 --without-noise");
  EXPECT_EQ(numbers_in("o.csv"), regressor.exact().sample(at.view(), 3, 4));
  const auto fixed = report_of(command + "--samples 5 --prior --fixed --lengthscale 2,3");
  EXPECT_EQ(fixed["lengthscale"], (std::vector<double>{2, 3}));
  EXPECT_EQ(numbers_in("o.csv").cols, 5);
}

TEST_F(Relatives, RegressionTurnsSparseWhereTheExactMethodCannotServe) {
  put("noisy.csv", "x,s,y\n0,0.01,0\n1,0.02,1\n2,0.01,4\n3,0,9\n4,0.01,15\n");
  const std::string command = "regress noisy.csv --outputs y --input-variances s --inducing 4 ";
  const auto report = report_of(command + "-o o.npy");
  EXPECT_EQ(report["method"], "collapsed");
  EXPECT_EQ(report["inputs"], 1);
  EXPECT_NEAR(numbers_in("o.npy")(3, 0), 9, 1);
  EXPECT_TRUE(fails(run(command + "--method exact"), 1, {"uncertain inputs", "svi"}));
  EXPECT_TRUE(fails(run("regress noisy.csv --outputs z"), 1, {"--outputs \"z\""}));
  EXPECT_TRUE(fails(run(command + "--samples 2"), 2, {"--output"}));
}

TEST_F(Relatives, AnExactGplvmIsAModelLikeAnyOther) {
  EXPECT_EQ(
      report_of("fit data.csv -o m.npz --latent-dim 2 --method exact --steps 100")["inducing"],
      kRows);
  EXPECT_LT(report_of("score m.npz data.csv")["rmse"], 0.1);
}

}  // namespace
}  // namespace gplvm::test
