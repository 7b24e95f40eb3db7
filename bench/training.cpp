// Benchmarks of gplvm::fit: one SVI step, one evaluation of the collapsed bound, and a whole fit.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <memory>
#include <random>

#include "gplvm/by_name.hpp"
#include "gplvm/io.hpp"
#include "workload.hpp"

namespace gplvm::bench {
namespace {

/// Each column is a sinusoid of three latent coordinates, plus noise.
Matrix generate_data(Index n, Index d, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Matrix waves(d, 4);
  for (double& value : waves.values) value = 0.7 * normal(random);
  Matrix y(n, d);
  for (Index i = 0; i < n; ++i) {
    const double x[] = {normal(random), normal(random), normal(random), 1};
    for (Index j = 0; j < d; ++j) {
      double phase = 0;
      for (Index k = 0; k < waves.cols; ++k) phase += waves(j, k) * x[k];
      y(i, j) = std::sin(phase) + 0.1 * normal(random);
    }
  }
  return y;
}

Matrix read_data(const std::string& path) {
  const Table table = read_table(path);
  Matrix y(table.rows(), table.cols());
  const auto copy = [&](const auto& view) {
    for (Index i = 0; i < y.rows; ++i) std::copy_n(view.row(i), y.cols, y.view().row(i));
  };
  std::visit(copy, table.dense());
  return y;
}

/// Data with whatever keeps it alive.
struct OwnedData {
  Data data;
  std::shared_ptr<const void> storage;
};

OwnedData dense_data(const Settings& settings, double missing, Likelihood likelihood) {
  const std::string& path = settings.text("data");
  const auto y = std::make_shared<Matrix>(
      path.empty() ? generate_data(settings.count("n"), settings.count("d"), settings.seed())
                   : read_data(path));
  std::mt19937_64 random(settings.seed() + 1);
  std::bernoulli_distribution hide(missing);
  for (double& value : y->values) {
    if (likelihood == Likelihood::bernoulli) value = value > 0 ? 1 : 0;
    if (likelihood == Likelihood::poisson || likelihood == Likelihood::negative_binomial)
      value = std::poisson_distribution<int>(std::exp(value))(random);
    if (hide(random)) value = std::numeric_limits<double>::quiet_NaN();
  }
  dump(settings, "in.y", *y);
  return {y->view(), y};
}

/// Generated rows as floats. They repeat after a while, which no step's time depends on.
OwnedData long_data(const Settings& settings) {
  const Index rows = settings.count("n");
  const Matrix distinct =
      generate_data(std::min<Index>(rows, 100'003), settings.count("d"), settings.seed());
  const auto y = std::make_shared<std::vector<float>>();
  const auto size = static_cast<std::size_t>(rows * distinct.cols);
  y->reserve(size);
  while (y->size() < size) {
    y->insert(y->end(), distinct.values.data(),
              distinct.values.data() + std::min(distinct.values.size(), size - y->size()));
  }
  return {MatrixView<const float>(y->data(), rows, distinct.cols), y};
}

OwnedData chosen_data(const Settings& settings, double missing = 0,
                      Likelihood likelihood = Likelihood::gaussian) {
  if (settings.count("long", 0) == 0) return dense_data(settings, missing, likelihood);
  if (missing > 0 || !settings.text("data").empty())
    throw InvalidArgument("long is for complete, generated data");
  return long_data(settings);
}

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

FitOptions options_from(const Settings& settings) {
  return {.latent_dim = settings.count("q"),
          .inducing = settings.count("m"),
          .device = settings.device(),
          .threads = settings.threads(),
          .seed = settings.seed()};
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
  for (const char* name : {"covariance", "latent", "likelihood", "noise_per_column"})
    set_option(options, name, settings.text(name));
  add_fits(chosen_data(settings, settings.fraction("missing"), options.likelihood), options,
           [](const FitResult& result, double) {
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

/// `data` names a CSV or .npy table to use in place of n x d generated values. `long=1` makes
/// those quickly, for millions of rows, and gives the peers none.
Settings defaults(std::map<std::string, std::string> own) {
  own.insert({{"n", "1000"}, {"d", "12"}, {"m", "50"}, {"q", "10"}, {"data", ""}, {"long", "0"}});
  return {std::move(own)};
}

}  // namespace

std::vector<Workload> training_workloads() {
  return {
      {"svi", "one SVI step, with its sampling and updates",
       defaults({{"m", "25"},
                 {"batch", "100"},
                 {"steps", "1000"},
                 {"missing", "0"},
                 {"covariance", "auto"},
                 {"latent", "bayesian"},
                 {"likelihood", "gaussian"},
                 {"noise_per_column", "false"}}),
       add_svi},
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
       defaults({{"steps", "100"}}), add_collapsed},
      {"ratings",
       "the same over the triples in `data`, dealt out to `spread` times the rows",
       {{{"data", ""}, {"spread", "1"}, {"m", "32"}, {"q", "10"}, {"steps", "3"}}},
       add_ratings},
      {"fit", "a whole default fit, stopped when it reaches `bound` nats",
       defaults({{"bound", "inf"}}), add_fit},
  };
}

}  // namespace gplvm::bench
