// Each command has its arguments here, its flags in main.cpp and its work in a file of its own.
// It returns the exit status, or throws.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "gplvm/fit.hpp"
#include "gplvm/io.hpp"
#include "gplvm/kernel.hpp"

namespace gplvm::cli {

struct FactArguments {
  std::string path;                                         ///< Empty for DATA itself.
  std::map<std::string, std::vector<std::string>> columns;  ///< For each member of RowFacts.
  bool library_size = false;
};

/// A file of input, and how to read it.
struct InputArguments {
  std::string path;
  ReadOptions read;
  std::vector<std::string> pairs;
  bool skip_unknown = false;
  FactArguments facts;
};

struct FitArguments {
  InputArguments data;
  std::string output;
  FitOptions options;
  std::string start_latents;
  std::string start_inducing;
  bool json = false;
};
int run_fit(const FitArguments& arguments);

/// For the commands that use a model. Each reads only the members that it has flags for.
struct UseArguments {
  std::string model;
  InputArguments input;
  std::string output;
  std::string variance_output;
  Device device;
  int threads = 0;
  bool variances = false;
  bool training_rows = false;
  bool by_number = false;
  bool json = false;
};
int run_transform(const UseArguments& arguments);
int run_impute(const UseArguments& arguments);
int run_score(const UseArguments& arguments);
int run_decode(const UseArguments& arguments);
int run_predict(const UseArguments& arguments);

struct PcaArguments {
  InputArguments data;
  std::string new_rows;
  std::string output;
  Index components = 2;
  bool probabilistic = false;
  Kernel kernel{""};  ///< With no form for linear PCA.
  Device device;
  int threads = 0;
  bool json = false;
};
int run_pca(const PcaArguments& arguments);

struct RegressArguments {
  InputArguments data;
  std::vector<std::string> outputs;  ///< This and the next are columns of the data.
  std::vector<std::string> input_variances;
  std::string at;
  std::string output;
  std::string variance_output;
  std::string covariance_output;
  Index samples = 0;
  bool from_prior = false;
  bool without_noise = false;
  FitOptions options{.scale_per_column = true};
  bool json = false;
};
int run_regress(const RegressArguments& arguments);

struct DemoArguments {
  FitOptions options;
  bool json = false;
};
int run_demo(const DemoArguments& arguments);

struct BenchArguments {
  std::vector<std::string> operations;  ///< None for all.
  std::vector<Index> rows{20480};
  std::vector<Index> columns{50};
  std::vector<Index> inducing{100};
  std::vector<Index> latent_dims{10};
  std::vector<Index> batch_sizes{1024};
  std::vector<std::string> precisions{"float64"};
  std::vector<std::string> devices{"auto"};
  int threads = 0;
  double seconds = 1;
  bool json = false;
};
int run_bench(const BenchArguments& arguments);

int run_doctor();

}  // namespace gplvm::cli
