#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <thread>

#include "c_test.hpp"
#include "gplvm/fit.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::testing {
namespace {

constexpr Index kN = 30, kD = 5, kQ = 2;

class CModel : public CTest {
 protected:
  CModel() {
    for (Index i = 0; i < kN * kD; ++i) y.values[i] = std::sin(0.1 * (i - i % kD) + i % kD);
    y(3, 2) = NAN;
    const gplvm_array values = to_c(y);
    EXPECT_OK(gplvm_data_dense(&values, nullptr, &data));
    EXPECT_OK(gplvm_options_create(&options));
    for (const auto& [name, value] : {std::pair("latent_dim", "2"),
                                      {"inducing", "6"},
                                      {"max_steps", "15"},
                                      {"noise_per_column", "true"},
                                      {"method", "collapsed"},
                                      {"device", "cpu"},
                                      {"seed", "7"}}) {
      EXPECT_OK(gplvm_options_set(options, name, value));
    }
  }
  ~CModel() override {
    gplvm_model_destroy(model);
    gplvm_options_destroy(options);
    gplvm_data_destroy(data);
  }

  static Model fit_in_cpp(const Data& given) {
    FitOptions same{.latent_dim = kQ, .inducing = 6};
    same.noise_per_column = true;
    same.max_steps = 15;
    same.device = Device::cpu();
    same.seed = 7;
    return fit(given, same).model;
  }

  Matrix get(const char* name) const {
    Index rows = 0, cols = 0;
    EXPECT_OK(gplvm_model_shape(model, name, &rows, &cols));
    Matrix result(rows, cols);
    const gplvm_array out = to_c(result);
    EXPECT_OK(gplvm_model_get(model, name, &out));
    return result;
  }

  /// Replaces the data and the model.
  void refit(gplvm_data* other) {
    gplvm_data_destroy(std::exchange(data, other));
    gplvm_model_destroy(model);
    EXPECT_OK(gplvm_fit(data, options, &model));
  }

  Matrix y{kN, kD};
  gplvm_data* data = nullptr;
  gplvm_options* options = nullptr;
  gplvm_model* model = nullptr;
};

TEST_F(CModel, FitsSavesLoadsAndPredictsAsCppDoes) {
  const Model expected = fit_in_cpp(y.view());
  EXPECT_OK(gplvm_fit(data, options, &model));
  EXPECT_STREQ(gplvm_model_stop_reason(model), "step_limit");
  EXPECT_STREQ(gplvm_model_device(model), "cpu");
  const std::string path = ::testing::TempDir() + "c_api_" + std::to_string(getpid()) + ".npz";
  EXPECT_OK(gplvm_model_save(path.c_str(), model));
  gplvm_model_destroy(model);
  EXPECT_OK(gplvm_model_load(path.c_str(), &model));
  std::filesystem::remove(path);
  EXPECT_EQ(get("latent_mean"), expected.latent_mean);
  EXPECT_EQ(get("relevance").values, expected.relevance());
  EXPECT_EQ(get("elbo"), Matrix(1, 1, expected.elbo));

  Embedding found{Matrix(kN, kQ), Matrix(kN, kQ)};
  Gaussians table{Matrix(kN, kD), Matrix(kN, kD)};
  const gplvm_gaussians latents{to_c(found.mean), to_c(found.variance)};
  const gplvm_gaussians out{to_c(table.mean), to_c(table.variance)};
  EXPECT_OK(gplvm_transform(context, model, data, &latents));
  EXPECT_EQ(found.mean, transform(cpp, expected, y.view()).mean);
  EXPECT_OK(gplvm_decode(context, model, &latents, &out));
  EXPECT_EQ(table.variance, decode(cpp, expected, found.as_latents()).variance);
  EXPECT_OK(gplvm_impute(context, model, &latents, data, &out));
  EXPECT_EQ(table.mean, impute(cpp, expected, found.as_latents(), y.view()).mean);
  double rmse = 0, nlpd = 0;
  EXPECT_OK(gplvm_score(context, model, &latents, data, &rmse, &nlpd));
  const Score scored = score(cpp, expected, found.as_latents(), y.view());
  EXPECT_EQ(std::pair(rmse, nlpd), std::pair(scored.rmse, scored.nlpd_per_entry));
}

TEST_F(CModel, TakesEveryKindOfData) {
  const SparseMatrix sparse{3, {0, 2, 3, 5}, {0, 2, 1, 0, 1}, {1, 2, 3, 4, 6}};
  const gplvm_pattern pattern{3, 3, 5, sparse.row_starts.data(), sparse.columns.data()};
  gplvm_data* other = nullptr;
  for (const bool zeros : {false, true}) {
    EXPECT_OK(gplvm_data_sparse(&pattern, sparse.values.data(), zeros, &other));
    refit(other);
    SparseView view = sparse.view();
    view.absent_is_zero = zeros;
    EXPECT_EQ(get("elbo")(0, 0), fit_in_cpp(view).elbo);
  }

  std::uint8_t bytes[] = {1, 9, 0, 4, 2, 0, 7, 7, 0};
  const gplvm_array strided{bytes, 3, 2, 3, GPLVM_UINT8};
  Matrix weights(3, 2, 1);
  weights(1, 1) = 5;
  const gplvm_array c_weights = to_c(weights);
  EXPECT_OK(gplvm_data_dense(&strided, &c_weights, &other));
  refit(other);
  EXPECT_EQ(get("elbo")(0, 0), fit_in_cpp({MatrixView(bytes, 3, 2, 3), weights.view()}).elbo);
}

TEST_F(CModel, ACallbackEndsTheFit) {
  int calls = 0;
  const auto stop_at_third = [](Index, Index, double, void* count) -> int {
    return ++*static_cast<int*>(count) < 3;
  };
  EXPECT_OK(gplvm_options_set_progress(options, stop_at_third, &calls));
  EXPECT_OK(gplvm_fit(data, options, &model));
  EXPECT_EQ(calls, 3);
  EXPECT_STREQ(gplvm_model_stop_reason(model), "cancelled");
}

TEST_F(CModel, BadOptionsAreRefusedByName) {
  EXPECT_TRUE(fails_with(gplvm_options_set(options, "latent_dims", "2"), "latent_dim, inducing"));
  for (const char* name :
       {"latent_dim", "method", "latent", "noise_per_column", "device", "seed"}) {
    EXPECT_TRUE(fails_with(gplvm_options_set(options, name, "-2.5"), name));
  }
  EXPECT_TRUE(fails_with(gplvm_options_set(options, "seed", nullptr), "value"));
  EXPECT_OK(gplvm_options_set(options, "kernel", "-2.5"));
  EXPECT_TRUE(fails_with(gplvm_fit(data, options, &model), "kernel"));
  EXPECT_OK(gplvm_options_set(options, "kernel", "rbf"));
  EXPECT_OK(gplvm_options_set(options, "tolerance", "nan"));
  EXPECT_TRUE(fails_with(gplvm_fit(data, options, &model), "tolerance"));
  EXPECT_EQ(model, nullptr);
}

TEST_F(CModel, BadArgumentsAreRefusedByName) {
  EXPECT_TRUE(fails_with(gplvm_fit(nullptr, options, &model), "data"));
  EXPECT_TRUE(fails_with(gplvm_fit(data, options, nullptr), "model"));
  EXPECT_TRUE(fails_with(gplvm_model_load("absent.npz", &model), "absent.npz", GPLVM_FILE_ERROR));
  gplvm_context* other = context;
  EXPECT_TRUE(fails_with(gplvm_context_create("gpu", 0, &other), "device"));
  EXPECT_EQ(other, nullptr);
  EXPECT_TRUE(fails_with(gplvm_context_create_on_stream(99, nullptr, &other), "cuda:99",
                         GPLVM_DEVICE_ERROR));
  EXPECT_TRUE(fails_with(gplvm_context_reserve_workspace(context, SIZE_MAX / 2), "memory",
                         GPLVM_OUT_OF_MEMORY));

  EXPECT_OK(gplvm_fit(data, options, &model));
  Matrix narrow(kN, 1);
  const gplvm_gaussians out{to_c(narrow)};
  EXPECT_TRUE(fails_with(gplvm_transform(context, model, data, &out), "out.mean must be 30 x 2"));
  EXPECT_TRUE(fails_with(gplvm_transform(nullptr, model, data, &out), "context"));
  EXPECT_TRUE(fails_with(gplvm_decode(context, model, &out, &out), "latents.mean"));
  EXPECT_TRUE(fails_with(gplvm_model_get(model, "means", &out.mean), "latent_mean"));
}

TEST_F(CModel, MemoryThatTheHostCannotReadIsRefused) {
  void* page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  const gplvm_gaussians elsewhere{{page, kN, kQ}};
  gplvm_data* unreadable = nullptr;
  EXPECT_OK(gplvm_data_dense(&elsewhere.mean, nullptr, &unreadable));
  EXPECT_TRUE(fails_with(gplvm_fit(unreadable, options, &model), "data must be in host memory"));
  gplvm_data_destroy(unreadable);

  EXPECT_OK(gplvm_fit(data, options, &model));
  EXPECT_TRUE(fails_with(gplvm_transform(context, model, data, &elsewhere), "out.mean"));
  EXPECT_TRUE(fails_with(gplvm_decode(context, model, &elsewhere, &elsewhere), "latents.mean"));
  munmap(page, 4096);
}

TEST_F(CModel, EachThreadHasItsOwnMessage) {
  const gplvm_status status = gplvm_model_save(nullptr, nullptr);
  const std::string message = gplvm_last_error();
  std::thread([] { EXPECT_TRUE(fails_with(gplvm_options_create(nullptr), "options")); }).join();
  EXPECT_TRUE(fails_with(status, message));
}

}  // namespace
}  // namespace gplvm::testing
