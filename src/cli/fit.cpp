#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <utility>

#include "cli/facts.hpp"
#include "cli/input.hpp"
#include "cli/job.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "model/data_survey.hpp"

namespace gplvm::cli {
namespace {

// Beyond this, a copy of the table would dwarf the model, and might not fit in memory.
constexpr Index kMostKeptEntries = Index{1} << 26;

/// The `count` entries that are present, or a matrix with no rows if none is missing.
SparseMatrix observed_entries(const Table& input, Index count) {
  if (count == input.rows() * input.cols() || count > kMostKeptEntries) return {};
  SparseMatrix observed{.cols = input.cols(), .row_starts = std::vector<Index>(input.rows() + 1)};
  observed.columns.reserve(count);
  observed.values.reserve(count);
  for_each_observed(input.data, [&](Index row, Index column, double value, double) {
    ++observed.row_starts[row + 1];
    observed.columns.push_back(static_cast<std::int32_t>(column));
    observed.values.push_back(value);
  });
  std::partial_sum(observed.row_starts.begin(), observed.row_starts.end(),
                   observed.row_starts.begin());
  return observed;
}

/// A launcher may also have been meant to start fits that have nothing to do with each other.
void require_one_task(const FitArguments& arguments, Index rows, const Workers& workers) {
  if (!workers.sum) return;
  const std::string task = fmt::format("{} {} {}", arguments.data.path, arguments.output, rows);
  const auto own = static_cast<double>(std::hash<std::string>()(task) >> 32);
  double total = own;
  workers.sum({&total, 1});
  if (total != own * workers.count) {
    throw Error("all processes must be given the same table and output; each takes its own rows");
  }
}

/// Shares out a machine's GPUs, and its cores unless the launcher or the user has.
void share_machine(const Job& job, FitOptions& options) {
  if (job.local_count == 1) return;
  if (options.device.kind != Device::Kind::cpu) options.device.index += job.local_rank;
  if (options.device.kind == Device::Kind::cuda) {
    const int gpus = static_cast<int>(find_cuda_devices().devices.size());
    if (options.device.index - job.local_rank < gpus) options.device.index %= gpus;
  }
  if (options.threads > 0 || std::getenv("OMP_NUM_THREADS") != nullptr) return;
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / job.local_count;
  options.threads = std::max(1, std::min(share, CPU_COUNT(&allowed)));
}

void check_outputs(const FitArguments& arguments, const std::filesystem::path& checkpoint) {
  check_output(arguments.output, arguments.data.path);
  // Also keeps a slip of the shell's completion from replacing a data file.
  if (!arguments.output.ends_with(".npz")) {
    throw FileError(arguments.output + ": a model's name must end in .npz");
  }
  const bool resume = arguments.options.checkpoint.resume;
  if (std::filesystem::exists(checkpoint) == resume) return;
  if (!resume) {
    throw FileError(checkpoint.string() +
                    ": an earlier fit did not finish; pass --resume, or delete this file");
  }
  fmt::print(stderr, "gplvm: there is no {}, so the fit starts from the beginning\n",
             checkpoint.string());
}

/// Workers get equal numbers of sequences, if there are enough, and otherwise of rows.
Index first_row_of(const Table& input, Index rank, Index workers) {
  const std::span<const double> sequence = input.data.rows.sequence;
  std::vector<Index> starts;
  for (Index n = 0; n < std::ssize(sequence); ++n) {
    if (n == 0 || sequence[n] != sequence[n - 1]) starts.push_back(n);
  }
  if (rank == workers || std::ssize(starts) < workers) return input.rows() * rank / workers;
  return starts[std::ssize(starts) * rank / workers];
}

Matrix read_start(const std::string& path, Index rows) {
  if (path.empty()) return {};
  Matrix values = read_matrix(path);
  if (values.rows == rows) return values;
  throw FileError(
      fmt::format("{}: there are {} rows, but the fit needs {}", path, values.rows, rows));
}

int fit_in(const Job& job, const FitArguments& arguments) {
  FitOptions options = arguments.options;
  if (options.method != Method::exact) options.checkpoint.path = arguments.output + ".checkpoint";
  options.workers = job.workers;
  share_machine(job, options);
  const Index rank = job.workers.rank;
  if (rank == 0) check_outputs(arguments, options.checkpoint.path);

  Table input = read_table(arguments.data.path, options_beside_facts(arguments.data));
  attach_facts(arguments.data, input);
  require_one_task(arguments, input.rows(), job.workers);
  const Index first = first_row_of(input, rank, job.workers.count);
  const Index count = first_row_of(input, rank + 1, job.workers.count) - first;
  const RowsOfTable own(input, {first, count});
  const Matrix latents = read_start(arguments.start_latents, input.rows());
  const Matrix inducing = read_start(arguments.start_inducing, options.inducing);
  options.start.latent_mean = latents.view().row_range(first, count);
  options.start.inducing = inducing.view();
  FitResult result;
  try {
    result = fit_with_progress(own.data(), options);
  } catch (const Error& error) {
    throw Error("cannot fit " + arguments.data.path + ": " + error.what());
  }
  if (rank > 0) return exit_status_after_fit();

  result.model.observed = observed_entries(input, result.summary.entries);
  result.model.column_names = std::move(input.column_names);
  result.model.labels = std::move(input.labels);
  save_model(arguments.output, result.model);
  if (result.summary.stop_reason != StopReason::cancelled) {
    std::filesystem::remove(options.checkpoint.path);
  } else if (!options.checkpoint.path.empty()) {
    fmt::print(stderr, "gplvm: run the same command with --resume to carry on\n");
  }
  print_summary(result, arguments.json);
  return exit_status_after_fit();
}

}  // namespace

int run_fit(const FitArguments& arguments) {
  return run_job([&](const Job& job) { return fit_in(job, arguments); });
}

}  // namespace gplvm::cli
