// Benchmarks of gplvm::fit: one SVI step, one evaluation of the collapsed bound, and a whole fit.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "gplvm/io.hpp"
#include "gplvm/predict.hpp"
#include "tables.hpp"

namespace gplvm::bench {
namespace {

/// Deals each row's entries out to `copies` rows.
SparseMatrix spread_rows(const SparseMatrix& matrix, Index copies) {
  SparseMatrix spread{.cols = matrix.cols};
  for (Index n = 0; n + 1 < std::ssize(matrix.row_starts); ++n) {
    for (Index copy = 0; copy < copies; ++copy) {
      for (Index e = matrix.row_starts[n] + copy; e < matrix.row_starts[n + 1]; e += copies) {
        spread.columns.push_back(matrix.columns[e]);
        spread.values.push_back(matrix.values[e]);
      }
      spread.row_starts.push_back(std::ssize(spread.columns));
    }
  }
  return spread;
}

/// The most host memory that the process has held.
double peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

FitOptions fixed_steps(const Settings& settings, Method method, Index steps) {
  FitOptions options = options_from(settings);
  options.method = method;
  options.max_steps = steps;
  options.tolerance = 0;
  options.pilot = false;
  return options;
}

/// Enough of a dense table to warm up on.
Data first_rows(Data data) {
  if (auto* dense = std::get_if<DataView>(&data.values)) {
    std::visit([](auto& view) { view.rows = std::min<Index>(view.rows, 200'000); }, *dense);
  }
  return data;
}

/// Registers one fit per repetition, each with the next seed. `seconds` picks the time to report
/// from the result and the wall-clock time of the call.
void add_fits(const OwnedData& y, FitOptions options,
              const std::function<double(const FitResult&, double)>& seconds) {
  FitOptions warm_up = options;  // Starts the thread pool and loads the device's code.
  warm_up.max_steps = 2;
  fit(first_rows(y.data), warm_up);

  const auto next = std::make_shared<FitOptions>(std::move(options));
  const auto measure = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      const auto start = std::chrono::steady_clock::now();
      const FitResult result = fit(y.data, *next);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      ++next->seed;
      state.SetIterationTime(seconds(result, elapsed.count()));
      state.counters["elbo"] = result.model.elbo;
      state.counters["steps"] = static_cast<double>(result.summary.steps);
      state.counters["evaluations"] = static_cast<double>(result.summary.evaluations);
      state.counters["fit_seconds"] = elapsed.count();
      state.counters["workspace_bytes"] = static_cast<double>(result.summary.workspace_bytes);
      state.counters["peak_memory_bytes"] = peak_memory_bytes();
    }
  };
  benchmark::RegisterBenchmark("total", measure)
      ->UseManualTime()
      ->Iterations(1)
      ->Unit(benchmark::kMillisecond);
}

void add_svi(const Settings& settings) {
  FitOptions options = fixed_steps(settings, Method::svi, settings.count("steps"));
  options.batch_size = settings.count("batch");
  add_fits(chosen_data(settings), options, [](const FitResult& result, double) {
    return result.summary.training_seconds / static_cast<double>(result.summary.steps);
  });
}

double seconds_per_evaluation(const FitResult& result, double) {
  return result.summary.training_seconds / static_cast<double>(result.summary.evaluations);
}

void add_collapsed(const Settings& settings) {
  add_fits(chosen_data(settings), fixed_steps(settings, Method::collapsed, settings.count("steps")),
           seconds_per_evaluation);
}

void add_ratings(const Settings& settings) {
  if (settings.text("data").empty()) throw InvalidArgument("data must name a file of triples");
  const auto y = std::make_shared<const SparseMatrix>(
      spread_rows(read_triples(settings.text("data")).data, settings.count("spread")));
  add_fits({y->view(), y}, fixed_steps(settings, Method::collapsed, settings.count("steps")),
           seconds_per_evaluation);
}

void add_epoch(const Settings& settings) {
  const Index batch = settings.count("batch");
  FitOptions options =
      fixed_steps(settings, Method::svi, (settings.count("n") + batch - 1) / batch);
  options.batch_size = batch;
  options.resident_bytes = settings.count("resident", 0);
  add_fits(long_data(settings), options,
           [](const FitResult& result, double) { return result.summary.training_seconds; });
}

void add_fit(const Settings& settings) {
  const double bound = settings.number("bound");
  FitOptions options = options_from(settings);
  options.on_progress = [bound](const Progress& progress) { return progress.elbo < bound; };
  add_fits(chosen_data(settings), options, [bound](const FitResult& result, double elapsed) {
    if (std::isfinite(bound) && result.model.elbo < bound) {
      throw NumericalError("the fit ended short of the bound, at " +
                           std::to_string(result.model.elbo));
    }
    return elapsed;
  });
}

/// Default fits of ever more steps, each with its error on a second measurement of the table.
void add_race(const Settings& settings) {
  Matrix repeat;
  const Matrix y =
      generate_data(settings.count("n"), settings.count("d"), settings.seed(), &repeat);
  dump(settings, "in.y", y);
  dump(settings, "in.repeat", repeat);
  Context context = settings.open_context();
  FitOptions options = options_from(settings);
  const auto add = [](const std::string& name, double seconds, double error) {
    const auto report = [=](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);
      state.counters["error"] = error;
    };
    benchmark::RegisterBenchmark(name.c_str(), report)
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMillisecond);
  };
  options.max_steps = 1;
  fit(first_rows(y.view()), options);
  for (;; options.max_steps += (options.max_steps + 1) / 2) {
    const auto [model, summary] = fit(y.view(), options);
    const double error = score(context, model, {model.latent_mean.view()}, repeat.view()).rmse;
    const bool last = summary.stop_reason != StopReason::step_limit ||
                      summary.seconds > settings.number("most_seconds");
    add(last ? "total" : "steps-" + std::to_string(options.max_steps), summary.seconds, error);
    if (last) return;
  }
}

}  // namespace

std::vector<Workload> training_workloads() {
  return {
      {"svi", "one SVI step, with its sampling and updates",
       model_defaults({{"m", "25"}, {"batch", "100"}, {"steps", "1000"}}), add_svi},
      {"epoch",
       "one pass of SVI over all rows, of which `resident` bytes may stay on a GPU",
       {{{"n", "1e6"},
         {"d", "50"},
         {"m", "128"},
         {"q", "10"},
         {"batch", "131072"},
         {"resident", "0"}}},
       add_epoch},
      {"collapsed", "one evaluation of the collapsed bound and its gradient, under L-BFGS",
       model_defaults({{"steps", "100"}}), add_collapsed},
      {"ratings",
       "the same over the triples in `data`, dealt out to `spread` times the rows",
       {{{"data", ""}, {"spread", "1"}, {"m", "32"}, {"q", "10"}, {"steps", "3"}}},
       add_ratings},
      {"fit", "a whole default fit, stopped when it reaches `bound` nats",
       model_defaults({{"bound", "inf"}}), add_fit},
      {"race",
       "fits of ever more steps, until one takes `most_seconds`, with their held-out errors",
       {{{"n", "1000"}, {"d", "12"}, {"m", "50"}, {"q", "10"}, {"most_seconds", "3"}}},
       add_race},
  };
}

}  // namespace gplvm::bench
