// gplvm_bench WORKLOAD [KEY=VALUE ...] [--benchmark_OPTION ...]
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>

#include "workload.hpp"

namespace gplvm::bench {

double Settings::number(const std::string& key) const {
  const std::string& word = text(key);
  char* end = nullptr;
  const double value = std::strtod(word.c_str(), &end);
  if (word.empty() || *end != '\0') throw InvalidArgument(key + " must be a number");
  return value;
}

double Settings::fraction(const std::string& key) const {
  const double value = number(key);
  if (!(value >= 0 && value < 1)) throw InvalidArgument(key + " must be at least 0 and below 1");
  return value;
}

Index Settings::count(const std::string& key, Index minimum) const {
  const double value = number(key);
  if (!(value >= static_cast<double>(minimum) && value < 1e15 && value == std::floor(value))) {
    throw InvalidArgument(key + " must be a whole number of at least " + std::to_string(minimum));
  }
  return static_cast<Index>(value);
}

void dump(const Settings& settings, const std::string& name, const Matrix& matrix) {
  if (settings.text("dump").empty()) return;
  const std::string path = settings.text("dump") + "/" + name + "." + std::to_string(matrix.rows) +
                           "x" + std::to_string(matrix.cols) + ".f64";
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(matrix.values.data()),
             static_cast<std::streamsize>(matrix.values.size() * sizeof(double)));
  if (!file.flush()) throw FileError("cannot write " + path);
}

namespace {

const Settings kCommon{
    {{"device", "cpu"}, {"threads", "0"}, {"seed", "0"}, {"dump", ""}, {"simd", "best"}}};

std::vector<Workload> all_workloads() {
  std::vector<Workload> all = operation_workloads();
  for (const Workload& workload : training_workloads()) all.push_back(workload);
  for (const Workload& workload : prediction_workloads()) all.push_back(workload);
  return all;
}

void print_settings(const Settings& settings) {
  for (const auto& [key, value] : settings.values)
    std::printf(" %s=%s", key.c_str(), value.c_str());
  std::printf("\n");
}

void print_usage() {
  std::printf("usage: gplvm_bench WORKLOAD [KEY=VALUE ...] [--benchmark_OPTION ...]\n\n");
  for (const Workload& workload : all_workloads()) {
    std::printf("  %-11s %s\n%13s", workload.name.c_str(), workload.summary.c_str(), "");
    print_settings(workload.defaults);
  }
  std::printf("\nEvery workload also takes");
  print_settings(kCommon);
}

/// OpenBLAS's version and the kernel that it chose, which can halve or double its speed.
std::string blas_description() {
  const auto config = reinterpret_cast<char* (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_config"));
  return config != nullptr ? config() : "not OpenBLAS";
}

void run(const std::string& name, const std::vector<std::string>& words) {
  const std::vector<Workload> all = all_workloads();
  const auto workload =
      std::find_if(all.begin(), all.end(), [&](const Workload& w) { return w.name == name; });
  if (workload == all.end()) throw InvalidArgument("there is no workload " + name);

  Settings settings = workload->defaults;
  settings.values.insert(kCommon.values.begin(), kCommon.values.end());
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const auto setting = settings.values.find(word.substr(0, equals));
    if (equals == std::string::npos || setting == settings.values.end()) {
      throw InvalidArgument(name + " does not take " + word);
    }
    setting->second = word.substr(equals + 1);
  }

  if (settings.text("simd") == "avx2") {
    hwy::DisableTargets(HWY_AVX2 - 1);  // Better targets have lower bits.
  } else if (settings.text("simd") != "best") {
    throw InvalidArgument("simd must be best or avx2");
  }
  benchmark::AddCustomContext("device", settings.open_context().description());
  benchmark::AddCustomContext("blas", blas_description());
  workload->add(settings);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
}

}  // namespace
}  // namespace gplvm::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, gplvm::bench::print_usage);
  if (argc < 2) {
    gplvm::bench::print_usage();
    return 2;
  }
  try {
    gplvm::bench::run(argv[1], {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gplvm_bench: %s\n", error.what());
    return 1;
  }
  return 0;
}
