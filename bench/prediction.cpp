// Benchmarks of a fitted model: transform, impute, save and load.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "gplvm/io.hpp"
#include "gplvm/predict.hpp"
#include "tables.hpp"

namespace gplvm::bench {
namespace {

void add_call(const Settings& settings, const char* name, const std::function<void()>& call) {
  call();
  const auto measure = [call](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) call();
  };
  benchmark::RegisterBenchmark(name, measure)
      ->UseRealTime()
      ->MinTime(settings.number("seconds"))
      ->Unit(benchmark::kMillisecond);
}

/// Fits the first n generated rows, and times the next `rows` with `missing` of them hidden.
void add_new_rows(const Settings& settings) {
  const Index n = settings.count("n");
  const Index rows = settings.count("rows");
  const Matrix all = generate_data(n + rows, settings.count("d"), settings.seed());
  const auto holed = std::make_shared<Matrix>(all);
  hide_entries(*holed, settings.fraction("missing"), settings.seed() + 1);
  dump(settings, "in.y", all);
  dump(settings, "in.holed", *holed);

  FitOptions options = options_from(settings);
  options.max_steps = settings.count("steps");
  const auto model = std::make_shared<Model>(fit(all.view().row_range(0, n), options).model);
  const auto context = std::make_shared<Context>(settings.open_context());
  const auto embed = [=] { return transform(*context, *model, holed->view().row_range(n, rows)); };
  Matrix hidden = all;
  for (std::size_t i = 0; i < hidden.values.size(); ++i) {
    if (!std::isnan(holed->values[i])) hidden.values[i] = NAN;
  }
  const double error =
      score(*context, *model, embed().as_latents(), hidden.view().row_range(n, rows)).rmse;
  benchmark::RegisterBenchmark("total",
                               [=](benchmark::State& state) {
                                 for ([[maybe_unused]] auto iteration : state) embed();
                                 state.counters["error"] = error;
                               })
      ->UseRealTime()
      ->MinTime(settings.number("seconds"))
      ->Unit(benchmark::kMillisecond);
}

void add_model_calls(const Settings& settings) {
  const OwnedData y = chosen_data(settings);
  FitOptions options = options_from(settings);
  options.max_steps = settings.count("steps");
  const auto model = std::make_shared<Model>();
  const auto context = std::make_shared<Context>(settings.open_context());
  const std::shared_ptr<const std::filesystem::path> file(
      new auto(std::filesystem::temp_directory_path() /
               ("gplvm-bench-" + std::to_string(getpid()) + ".npz")),
      [](const std::filesystem::path* path) {
        std::filesystem::remove(*path);
        delete path;
      });
  add_call(settings, "total", [=] { *model = fit(y.data, options).model; });
  add_call(settings, "transform", [=] { transform(*context, *model, y.data); });
  const auto fill = [=](Wanted wanted) {
    impute(*context, *model, training_latents(*model), y.data, wanted);
  };
  add_call(settings, "impute", [=] { fill(Wanted::means); });
  add_call(settings, "variances", [=] { fill(Wanted::means_and_variances); });
  add_call(settings, "save", [=] { save_model(*file, *model); });
  add_call(settings, "load", [=] { load_model(*file); });
}

}  // namespace

std::vector<Workload> prediction_workloads() {
  return {
      {"new-rows", "transform of rows with holes, and the error on those holes",
       model_defaults({{"rows", "1000"}, {"missing", "0.3"}, {"steps", "300"}, {"seconds", "0.5"}}),
       add_new_rows},
      {"calls", "a fit of `steps` steps, and transform, impute, save and load with its model",
       model_defaults({{"steps", "50"}, {"seconds", "0.2"}}), add_model_calls},
  };
}

}  // namespace gplvm::bench
