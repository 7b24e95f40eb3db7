// The commands, each with its flags.
#include <cstdio>
#include <iostream>
#include <new>

#include "cli/fit_flags.hpp"
#include "cli/input_flags.hpp"
#include "cli/workloads.hpp"

namespace gplvm::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

void add_use_commands(CLI::App& app, UseArguments& use, int& status) {
  const auto add = [&](const std::string& name, int (*work)(const UseArguments&),
                       const std::string& help) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help);
    add_path(command, "MODEL", use.model, "A model from gplvm fit")->required();
    if (work != run_score) {
      add_path(command, "-o,--output", use.output, "A .csv or .npy file")->required();
    }
    if (work == run_impute || work == run_decode) {
      add_path(command, "--variance-output", use.variance_output,
               "A second file, for the predictive variances");
    }
    add_device_flags(command, use.device, use.threads);
    return *command.callback([&use, &status, work] {
      use.input.read.threads = use.threads;
      status = work(use);
    });
  };

  CLI::App& transform = add("transform", run_transform, "Write the latents of rows");
  transform.add_flag("--variances", use.variances, "Put the posterior variances after the means");
  add_new_data(transform, use.input, "New rows (default: the training rows)");

  CLI::App& impute = add("impute", run_impute, "Write a table with its holes filled");
  add_new_data(impute, use.input, "New rows (default: the training table)");

  CLI::App& score = add("score", run_score, "Measure how well a model predicts data");
  score.add_flag("--training-rows", use.training_rows,
                 "DATA holds further entries of the training rows");
  score.add_flag("--json", use.json, "Print the result as one JSON object");
  add_new_data(score, use.input, "The entries to predict")->required();

  CLI::App& decode = add("decode", run_decode, "Write the rows that latents stand for");
  add_path(decode, "LATENTS", use.input.path, "Q columns of means, then optionally Q of variances")
      ->required();
  add_table_flags(decode, use.input.read);

  CLI::App& predict = add("predict", run_predict, "Predict chosen entries of the training rows");
  add_path(predict, "PAIRS", use.input.path, "A CSV file with a row and a column on each line")
      ->required();
  add_fields(predict, "--pairs", "ROW,COLUMN", use.input.pairs,
             "The columns of PAIRS to read (default: 1,2)");
  predict.add_flag("--by-number", use.by_number, "PAIRS counts rows and columns from 1");
  add_skip_flag(predict, use.input);
  add_csv_flags(predict, use.input.read.csv);
}

void add_bench_command(CLI::App& app, BenchArguments& bench, int& status) {
  CLI::App& command = *app.add_subcommand("bench", "Measure throughput; lists of values are swept");
  const auto add = [&](const std::string& flag, auto& values, const std::string& help) {
    return command.add_option(flag, values, help)->delimiter(',')->capture_default_str();
  };
  std::vector<std::string> names;
  for (const Workload& workload : workloads()) names.emplace_back(workload.name);
  add("--operations", bench.operations, "What to time (default: all)")->check(CLI::IsMember(names));
  add("--rows", bench.rows, "N")->check(CLI::Range(Index{2}, Index{1} << 32));
  add("--columns", bench.columns, "D")->check(CLI::Range(Index{1}, kMaxColumns));
  add("--inducing", bench.inducing, "M")->check(CLI::Range(Index{1}, kMaxInducing));
  add("--latent-dim", bench.latent_dims, "Q")->check(CLI::Range(Index{1}, kMaxLatentDim));
  add("--batch-size", bench.batch_sizes, "Rows per SVI step")->check(CLI::PositiveNumber);
  add("--precision", bench.precisions, "Only kernel and psi have float32")
      ->check(CLI::IsMember({"float64", "float32"}));
  add("--device", bench.devices, "auto, cpu or cuda[:N]");
  add_number(command, "--threads", bench.threads, 1, "CPU threads (default: all)");
  add_number(command, "--seconds", bench.seconds, 0.0, "For each measurement (default: 1)");
  command.add_flag("--json", bench.json, "Print the results as one JSON object");
  command.callback([&] { status = run_bench(bench); });
}

void add_pca_command(CLI::App& app, PcaArguments& pca, int& status) {
  CLI::App& command = *app.add_subcommand("pca", "PCA, probabilistic PCA or kernel PCA");
  add_path(command, "DATA", pca.data.path, "A table with no holes")->required();
  add_path(command, "-o,--output", pca.output, "The scores, a .csv or .npy file")->required();
  add_path(command, "--new-rows", pca.new_rows, "Write these rows' scores, and not those of DATA");
  add_number<Index>(command, "--components", pca.components, 1, "How many (default: 2)");
  command.add_flag("--probabilistic", pca.probabilistic, "Write posterior means of latents");
  CLI::Option* kernel = command.add_option("--kernel", pca.kernel.form, "For kernel PCA, as rbf")
                            ->excludes("--probabilistic");
  for (CLI::Option* list : add_kernel_parameters(command, pca.kernel)) list->needs(kernel);
  add_device_flags(command, pca.device, pca.threads);
  command.add_flag("--json", pca.json, "Print the summary as one JSON object");
  add_data_flags(command, pca.data);
  command.callback([&] { status = run_pca(pca); });
}

void add_regress_command(CLI::App& app, RegressArguments& regress, int& status) {
  CLI::App& command = *app.add_subcommand("regress", "Gaussian process regression");
  FitOptions& options = regress.options;
  add_path(command, "DATA", regress.data.path, "A table of inputs and outputs")->required();
  add_list(command, "--outputs", regress.outputs, "The columns to predict")->required();
  add_list(command, "--input-variances", regress.input_variances, "A column for each input");
  CLI::Option* output = add_path(command, "-o,--output", regress.output, "The predicted means");
  CLI::Option* variances =
      add_path(command, "--variance-output", regress.variance_output, "Their variances");
  CLI::Option* covariance =
      add_path(command, "--covariance-output", regress.covariance_output, "Their joint covariance");
  CLI::Option* samples = add_number<Index>(command, "--samples", regress.samples, 1,
                                           "Write this many draws, and not the means", 1'000'000);
  for (CLI::Option* flag :
       {variances, covariance, samples,
        add_path(command, "--at", regress.at, "Inputs to predict at (default: those of DATA)"),
        command.add_flag("--without-noise", regress.without_noise,
                         "Predict the function itself")}) {
    flag->needs(output);
  }
  command.add_flag("--prior", regress.from_prior, "Draw functions from the prior")
      ->needs(samples)
      ->excludes(variances, covariance);
  add_process_flags(command, options);
  add_kernel_parameters(command, options.start);
  add_values(command, "--noise-variance", options.start.noise_variance, "Of the scaled outputs");
  command.add_flag_callback(
      "--fixed", [&options] { options.frozen = {.kernel = true, .noise = true}; },
      "Keep the kernel and the noise at their starting values");
  add_training_flags(command, options);
  add_run_flags(command, options, regress.json);
  add_table_flags(command, regress.data.read);
  command.callback([&] { status = run_regress(regress); });
}

int run(int argc, char** argv) {
  CLI::App app("Gaussian process latent variable models on CPUs and NVIDIA GPUs", "gplvm");
  app.set_version_flag("--version", "gplvm " GPLVM_CLI_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  int status = kUsageError;

  FitArguments fit;
  CLI::App& fit_command = *app.add_subcommand("fit", "Fit a model to a table");
  fit_command.add_option("DATA", fit.data.path, "CSV, .npy, Matrix Market or a 10x folder")
      ->required();
  fit_command.add_option("-o,--output", fit.output, "The model to write, a .npz file")->required();
  add_model_flags(fit_command, fit.options);
  add_training_flags(fit_command, fit.options);
  add_long_run_flags(fit_command, fit.options);
  add_run_flags(fit_command, fit.options, fit.json);
  add_data_flags(fit_command, fit.data);
  add_fact_flags(fit_command, fit.data.facts);
  add_start_flags(fit_command, fit);
  fit_command.callback([&] {
    fit.data.read.threads = fit.options.threads;
    if (fit.options.method == Method::exact && fit_command.count("--latent") == 0) {
      fit.options.latent = Latent::map;
    }
    if (fit.options.method == Method::exact && fit.options.checkpoint.resume) {
      throw CLI::ValidationError("--resume", "the exact method saves no checkpoints");
    }
    status = run_fit(fit);
  });

  UseArguments use;
  add_use_commands(app, use, status);

  RegressArguments regress;
  add_regress_command(app, regress, status);
  PcaArguments pca;
  add_pca_command(app, pca, status);

  BenchArguments bench;
  add_bench_command(app, bench, status);

  DemoArguments demo;
  CLI::App& demo_command = *app.add_subcommand("demo", "Fit a small generated data set");
  add_run_flags(demo_command, demo.options, demo.json);
  demo_command.callback([&] { status = run_demo(demo); });

  app.add_subcommand("doctor", "List the devices, and check each GPU against the CPU")
      ->callback([&] { status = run_doctor(); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (app.get_subcommands().empty()) std::cerr << app.help();
  if (std::fflush(stdout) != 0) throw FileError("standard output cannot be written");
  return status;
}

}  // namespace
}  // namespace gplvm::cli

int main(int argc, char** argv) {
  try {
    return gplvm::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "gplvm: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "gplvm: " << error.what() << '\n';
  }
  return gplvm::cli::kFailure;
}
