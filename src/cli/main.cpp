// The command line. CLI11 is slow to compile, so no other file includes it.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <iostream>
#include <limits>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

#include "cli/commands.hpp"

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

/// A flag that states what the model is, and refuses any other model.
void add_sole_choice(CLI::App& command, const std::string& flag, const std::string& name,
                     const std::string& help) {
  add_choice<bool>(command, flag, std::ignore, {{name, true}}, help);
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

void add_run_flags(CLI::App& command, FitOptions& options, bool& json) {
  constexpr int kMostThreads = 4096;
  const auto set_device = [&options](const std::string& name) {
    try {
      options.device = Device::parse(name);
    } catch (const InvalidArgument& error) {
      throw CLI::ValidationError("--device", error.what());
    }
  };
  command.add_option_function<std::string>("--device", set_device, "Where to fit (default: auto)")
      ->type_name("auto|cpu|cuda[:N]");
  add_number(command, "--threads", options.threads, 1, "CPU threads (default: all)", kMostThreads);
  add_number<std::uint64_t>(command, "--seed", options.seed, 0, "Random seed (default: 0)");
  command.add_flag("--json", json, "Print the summary as one JSON object");
}

void add_csv_flags(CLI::App& command, CsvOptions& csv) {
  command.add_option("--labels", csv.labels, "Columns to carry along and not model")
      ->type_name("NAME|NUMBER,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice<bool>(command, "--header", csv.header, {{"yes", true}, {"no", false}},
                   "Whether the first row names the columns (default: inferred)");
  add_choice<char>(command, "--delimiter", csv.delimiter,
                   {{"comma", ','}, {"tab", '\t'}, {"semicolon", ';'}},
                   "What separates the columns (default: inferred)");
  command.add_flag("--decimal-comma", csv.decimal_comma, "Numbers are written as 1,5");
}

void add_model_flags(CLI::App& command, FitOptions& options) {
  add_number<Index>(command, "--latent-dim", options.latent_dim, 1,
                    fmt::format("Latent dimensions (default: {})", options.latent_dim),
                    kMaxLatentDim);
  add_number<Index>(command, "--inducing", options.inducing, 1,
                    fmt::format("Inducing inputs (default: {})", options.inducing), kMaxInducing);
  add_sole_choice(command, "--latent", "bayesian", "The latent posterior");
  add_sole_choice(command, "--kernel", "rbf", "The kernel");
  add_sole_choice(command, "--likelihood", "gaussian", "The likelihood");
  add_choice<bool>(command, "--noise", options.noise_per_column,
                   {{"shared", false}, {"per-column", true}}, "Noise variances (default: shared)");
  add_choice<bool>(command, "--scale", options.scale_per_column,
                   {{"overall", false}, {"per-column", true}},
                   "How the centred data is scaled (default: overall)");
}

void add_training_flags(CLI::App& command, FitOptions& options) {
  Choices<Method> methods;
  for (const Method method : {Method::automatic, Method::collapsed, Method::svi}) {
    methods.emplace_back(to_string(method), method);
  }
  add_choice(command, "--method", options.method, methods, "The optimiser (default: auto)");
  add_number<Index>(command, "--batch-size", options.batch_size, 1, "Rows per step; selects svi");
  add_number<Index>(command, "--steps", options.max_steps, 1, "The most steps to take");
  add_number(command, "--tolerance", options.tolerance, 0.0,
             fmt::format("Stop when the bound gains fewer nats per entry (default: {})",
                         options.tolerance));
}

int run(int argc, char** argv) {
  CLI::App app("Gaussian process latent variable models on CPUs and NVIDIA GPUs", "gplvm");
  app.set_version_flag("--version", "gplvm " GPLVM_CLI_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  int status = kUsageError;

  FitArguments fit;
  CLI::App& fit_command = *app.add_subcommand("fit", "Fit a model to a table");
  fit_command.add_option("DATA", fit.data, "A CSV file or .npy array")->required();
  fit_command.add_option("-o,--output", fit.output, "The model to write, a .npz file")->required();
  add_model_flags(fit_command, fit.options);
  add_training_flags(fit_command, fit.options);
  add_run_flags(fit_command, fit.options, fit.json);
  add_csv_flags(fit_command, fit.csv);
  fit_command.callback([&] { status = run_fit(fit); });

  TransformArguments transform;
  CLI::App& transform_command =
      *app.add_subcommand("transform", "Write the latents of a model's training rows");
  transform_command.add_option("MODEL", transform.model, "A model from gplvm fit")->required();
  transform_command.add_option("-o,--output", transform.output, "A .csv or .npy file")->required();
  transform_command.add_flag("--variances", transform.variances,
                             "Put the posterior variances after the means");
  transform_command.callback([&] { status = run_transform(transform); });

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
