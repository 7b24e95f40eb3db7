// The flags that choose a model, its training and the device.
#pragma once

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "gplvm/by_name.hpp"

namespace gplvm::cli {

inline void add_device_flags(CLI::App& command, Device& device, int& threads) {
  constexpr int kMostThreads = 4096;
  add_parsed(command, "--device", device, Device::parse, "Where to work (default: auto)")
      ->type_name("auto|cpu|cuda[:N]");
  add_number(command, "--threads", threads, 1, "CPU threads (default: all)", kMostThreads);
}

inline void add_run_flags(CLI::App& command, FitOptions& options, bool& json) {
  add_device_flags(command, options.device, options.threads);
  add_number<std::uint64_t>(command, "--seed", options.seed, 0, "Random seed (default: 0)");
  command.add_flag("--json", json, "Print the summary as one JSON object");
}

/// What a GPLVM shares with regression.
inline void add_process_flags(CLI::App& command, FitOptions& options) {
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

inline void add_model_flags(CLI::App& command, FitOptions& options) {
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

inline void add_training_flags(CLI::App& command, FitOptions& options) {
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

inline void add_long_run_flags(CLI::App& command, FitOptions& options) {
  command.add_flag("--resume", options.checkpoint.resume,
                   "Carry on from the checkpoint beside the model, if there is one");
  add_number(command, "--checkpoint-seconds", options.checkpoint.seconds, 0.0,
             fmt::format("Time between checkpoints (default: {})", options.checkpoint.seconds));
  command.add_flag("!--no-pilot", options.pilot, "Do not start SVI from a fit of a sample");
  add_number<std::size_t>(command, "--resident-bytes", options.resident_bytes, 1,
                          "GPU memory for data and latents; the rest is streamed");
}

/// For a Kernel, or anything else with its three lists.
template <class Lists>
std::vector<CLI::Option*> add_kernel_parameters(CLI::App& command, Lists& lists) {
  return {add_values(command, "--lengthscale", lists.lengthscale, "One for all, or each in turn"),
          add_values(command, "--variance", lists.variance, "Of the kernel's terms"),
          add_values(command, "--shape", lists.shape, "The kernel's periods and alphas")};
}

inline void add_start_flags(CLI::App& command, FitArguments& fit) {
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

}  // namespace gplvm::cli
