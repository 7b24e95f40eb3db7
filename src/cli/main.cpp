// The command line. CLI11 is slow to compile, so no other file includes it.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <iostream>
#include <limits>
#include <new>
#include <utility>
#include <vector>

#include "cli/commands.hpp"
#include "cli/workloads.hpp"
#include "gplvm/by_name.hpp"
#include "io/text.hpp"

namespace gplvm::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

template <class T, class Target>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const Choices<T>& choices, const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto choose = [=, &target](const std::string& name) {
    const auto found = std::ranges::find(choices, name, &Choices<T>::value_type::first);
    if (found == choices.end()) {
      throw CLI::ValidationError(flag, "\"" + name + "\" is not available; it takes " + names);
    }
    target = found->second;
  };
  return command.add_option_function<std::string>(flag, choose, help)->type_name(names);
}

/// A flag whose text the library reads.
template <class T>
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, T& target,
                        T (*parse)(std::string_view), const std::string& help) {
  const auto read = [=, &target](const std::string& text) {
    try {
      target = parse(text);
    } catch (const InvalidArgument& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  return command.add_option_function<std::string>(flag, read, help);
}

/// from_chars, because CLI11 reads "010" as 8 and wraps a negative seed around.
template <class T>
CLI::Option* add_number(CLI::App& command, const std::string& flag, T& target, T lowest,
                        const std::string& help, T highest = std::numeric_limits<T>::max()) {
  const auto read = [=, &target](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, target);
    if (error == std::errc() && stop == end && target >= lowest && target <= highest) return;
    const bool bounded = highest < std::numeric_limits<T>::max();
    throw CLI::ValidationError(flag,
                               fmt::format("\"{}\" is not a {}number from {} {}", text,
                                           std::is_integral_v<T> ? "whole " : "", lowest,
                                           bounded ? fmt::format("to {}", highest) : "upwards"));
  };
  return command.add_option_function<std::string>(flag, read, help)
      ->type_name(std::is_integral_v<T> ? "INT" : "FLOAT");
}

void add_device_flags(CLI::App& command, Device& device, int& threads) {
  constexpr int kMostThreads = 4096;
  add_parsed(command, "--device", device, Device::parse, "Where to work (default: auto)")
      ->type_name("auto|cpu|cuda[:N]");
  add_number(command, "--threads", threads, 1, "CPU threads (default: all)", kMostThreads);
}

void add_run_flags(CLI::App& command, FitOptions& options, bool& json) {
  add_device_flags(command, options.device, options.threads);
  add_number<std::uint64_t>(command, "--seed", options.seed, 0, "Random seed (default: 0)");
  command.add_flag("--json", json, "Print the summary as one JSON object");
}

/// Split here, because CLI11 would let a list of fixed length swallow the arguments after it.
CLI::Option* add_fields(CLI::App& command, const std::string& flag, const std::string& form,
                        std::vector<std::string>& fields, const std::string& help) {
  const auto split = [=, &fields](const std::string& text) {
    fields = CLI::detail::split(text, ',');
    if (std::ssize(fields) != std::ranges::count(form, ',') + 1) {
      throw CLI::ValidationError(flag, "it takes " + form + ", each a column's name or number");
    }
  };
  return command.add_option_function<std::string>(flag, split, help)->type_name(form);
}

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& items,
                      const std::string& help) {
  return command.add_option(flag, items, help)
      ->type_name("NAME|NUMBER[:LAST],...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_ignore_flag(CLI::App& command, std::vector<LineRange>& ranges) {
  const auto read = [&ranges](const std::vector<std::string>& items) {
    for (const std::string_view item : items) {
      const std::size_t colon = item.find(':');
      const Index first = io::parse_count(item.substr(0, colon)).value_or(0);
      const Index last =
          colon == item.npos ? first : io::parse_count(item.substr(colon + 1)).value_or(0);
      if (first < 1 || last < first) {
        throw CLI::ValidationError("--ignore-lines", "it takes line numbers from 1, like 1:3,5");
      }
      ranges.push_back({first, last});
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--ignore-lines", read,
                                                     "Lines that are not part of the table")
      ->type_name("LINE[:LAST],...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_csv_flags(CLI::App& command, CsvOptions& csv) {
  add_choice<bool>(command, "--header", csv.header, {{"yes", true}, {"no", false}},
                   "Whether a row names the columns (default: inferred)");
  add_choice<char>(
      command, "--delimiter", csv.delimiter,
      {{"comma", ','}, {"tab", '\t'}, {"semicolon", ';'}, {"space", ' '}, {"bar", '|'}},
      "What separates the columns (default: inferred)");
  add_choice<char>(command, "--decimal", csv.decimal, {{"point", '.'}, {"comma", ','}},
                   "What marks decimals (default: inferred)");
  add_ignore_flag(command, csv.ignore_lines);
}

void add_table_flags(CLI::App& command, ReadOptions& read) {
  add_list(command, "--columns", read.columns.keep, "Columns to model (default: all with numbers)");
  add_list(command, "--drop", read.columns.drop, "Columns to leave out");
  add_list(command, "--labels", read.columns.labels, "Columns to carry along and not model");
  add_csv_flags(command, read.csv);
  add_choice<bool>(command, "--empty-rows", read.csv.keep_empty_rows,
                   {{"skip", false}, {"keep", true}},
                   "Whether a row of bare delimiters is an observation");
}

void add_data_flags(CLI::App& command, InputArguments& data) {
  add_table_flags(command, data.read);
  add_fields(command, "--triples", "ROW,COLUMN,VALUE", data.read.triples,
             "DATA has one entry on each line, in these columns")
      ->excludes("--labels");
  add_choice<bool>(command, "--absent", data.read.absent_is_zero,
                   {{"zero", true}, {"missing", false}}, "What a sparse file leaves out");
  command.add_flag("--transpose", data.read.transpose,
                   "The columns of a Matrix Market file are the observations");
}

CLI::Option* add_skip_flag(CLI::App& command, InputArguments& input) {
  return command.add_flag("--skip-unknown", input.skip_unknown,
                          "Leave out columns, or lines with ids, that the model lacks");
}

/// An unset shell variable must not pass for a file that was left out.
CLI::Option* add_path(CLI::App& command, const std::string& name, std::string& path,
                      const std::string& help) {
  return command.add_option(name, path, help)->check([](const std::string& text) {
    return std::string(text.empty() ? "the file's name is empty" : "");
  });
}

void add_fact_flags(CLI::App& command, FactArguments& facts) {
  const auto add = [&](std::string name, const std::string& help) {
    std::vector<std::string>& columns = facts.columns[name];
    std::ranges::replace(name, '_', '-');
    return add_list(command, "--" + name, columns, help);
  };
  add_path(command, "--facts", facts.path, "The table that has the columns below (default: DATA)");
  add("covariates", "Known inputs, which the kernel sees after the latents");
  add("covariate_variance", "Their variances, if they are uncertain");
  add("prior_mean", "Each latent dimension's prior mean");
  add("prior_variance", "Each latent dimension's prior variance");
  add("offset", "What each row adds to its means, or to their log or log odds");
  CLI::Option* exposure = add("exposure", "What multiplies each row's mean counts");
  command.add_flag("--library-size", facts.library_size, "The exposure is each row's total")
      ->excludes(exposure);
  CLI::Option* time = add("time", "Each row's time, for a smooth prior over it");
  add("sequence", "Which sequence each row belongs to")->needs(time);
}

CLI::Option* add_new_data(CLI::App& command, InputArguments& data, const std::string& help) {
  CLI::Option* path = add_path(command, "DATA", data.path, help);
  add_data_flags(command, data);
  command.get_option("--triples")->needs(path);
  add_skip_flag(command, data)->needs(path);
  add_fact_flags(command, data.facts);
  return path;
}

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

/// What a GPLVM shares with regression.
void add_process_flags(CLI::App& command, FitOptions& options) {
  add_number<Index>(command, "--inducing", options.inducing, 1,
                    fmt::format("Inducing inputs (default: {})", options.inducing), kMaxInducing);
  command
      .add_option("--kernel", options.kernel,
                  "A sum of products, such as \"rbf(1-2) + linear\" (default: rbf)")
      ->type_name("FORM");
  add_parsed(command, "--likelihood", options.likelihood, parse_likelihood,
             "gaussian (the default), bernoulli, poisson, negative-binomial or student-t")
      ->type_name("NAME");
  add_number(command, "--degrees-of-freedom", options.degrees_of_freedom, 2.0,
             fmt::format("For student-t (default: {})", options.degrees_of_freedom));
  command.add_flag("--windows", options.windows, "Give the inducing variables Gaussian windows");
  add_choice<bool>(command, "--noise", options.noise_per_column,
                   {{"shared", false}, {"per-column", true}}, "Noise variances (default: shared)");
  add_choice<bool>(command, "--scale", options.scale_per_column,
                   {{"overall", false}, {"per-column", true}},
                   fmt::format("How the centred data is scaled (default: {})",
                               options.scale_per_column ? "per-column" : "overall"));
}

void add_model_flags(CLI::App& command, FitOptions& options) {
  add_number<Index>(command, "--latent-dim", options.latent_dim, 0,
                    fmt::format("Latent dimensions (default: {})", options.latent_dim),
                    kMaxLatentDim);
  add_parsed(command, "--latent", options.latent, parse_latent,
             "What is learnt of each latent (default: bayesian)")
      ->type_name("point|map|bayesian|full|encoder");
  command.add_flag("--row-offsets", options.row_offsets, "Learn an offset for each row");
  add_number<Index>(command, "--encoder-width", options.encoder_width, 1,
                    fmt::format("Units in each hidden layer (default: {})", options.encoder_width),
                    kMaxEncoderWidth);
  add_number(command, "--time-scale", options.time_scale, 0.0,
             "Of the prior over time (default: from the data)");
  add_process_flags(command, options);
}

void add_training_flags(CLI::App& command, FitOptions& options) {
  Choices<Method> methods;
  for (const Method method : {Method::automatic, Method::collapsed, Method::svi, Method::exact}) {
    methods.emplace_back(to_string(method), method);
  }
  add_choice(command, "--method", options.method, methods, "The optimiser (default: auto)");
  add_choice<Covariance>(command, "--covariance", options.covariance,
                         {{"auto", Covariance::automatic},
                          {"full", Covariance::full},
                          {"shared-basis", Covariance::shared_basis}},
                         "Each column's inducing covariance, with holes (default: auto)");
  add_number<Index>(command, "--batch-size", options.batch_size, 1, "Rows per step; selects svi");
  add_number<Index>(command, "--steps", options.max_steps, 1, "The most steps to take");
  add_number(command, "--tolerance", options.tolerance, 0.0,
             fmt::format("Stop when the bound gains fewer nats per entry (default: {})",
                         options.tolerance));
}

void add_long_run_flags(CLI::App& command, FitOptions& options) {
  command.add_flag("--resume", options.checkpoint.resume,
                   "Carry on from the checkpoint beside the model, if there is one");
  add_number(command, "--checkpoint-seconds", options.checkpoint.seconds, 0.0,
             fmt::format("Time between checkpoints (default: {})", options.checkpoint.seconds));
  command.add_flag("!--no-pilot", options.pilot, "Do not start SVI from a fit of a sample");
  add_number<std::size_t>(command, "--resident-bytes", options.resident_bytes, 1,
                          "GPU memory for data and latents; the rest is streamed");
}

CLI::Option* add_values(CLI::App& command, const std::string& flag, std::vector<double>& values,
                        const std::string& help) {
  return command.add_option(flag, values, help)
      ->type_name("FLOAT,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

/// For a Kernel, or anything else with its three lists.
template <class Lists>
std::vector<CLI::Option*> add_kernel_parameters(CLI::App& command, Lists& lists) {
  return {add_values(command, "--lengthscale", lists.lengthscale, "One for all, or each in turn"),
          add_values(command, "--variance", lists.variance, "Of the kernel's terms"),
          add_values(command, "--shape", lists.shape, "The kernel's periods and alphas")};
}

void add_start_flags(CLI::App& command, FitArguments& fit) {
  Start& start = fit.options.start;
  add_path(command, "--start-latents", fit.start_latents, "A table of starting means, N x Q");
  add_path(command, "--start-inducing", fit.start_inducing, "A table of starting inducing inputs");
  add_kernel_parameters(command, start);
  add_values(command, "--noise-variance", start.noise_variance, "At the start, of the scaled data");
  add_values(command, "--column-offsets", start.offset, "In place of the columns' means");
  const auto parse = +[](std::string_view text) {
    FitOptions options;
    set_option(options, "frozen", text);
    return options.frozen;
  };
  add_parsed(command, "--freeze", fit.options.frozen, parse, "What keeps its starting value")
      ->type_name("latents,inducing,kernel,noise");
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
