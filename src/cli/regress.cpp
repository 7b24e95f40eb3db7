#include <fmt/format.h>

#include <utility>

#include "cli/progress.hpp"
#include "cli/relatives.hpp"
#include "gplvm/regression.hpp"

namespace gplvm::cli {
namespace {

using Names = std::vector<std::string>;

/// The reader takes any choice of columns to be that of --columns.
Table read_chosen(const InputArguments& data, const std::string& flag, const Names& columns) {
  ReadOptions read = data.read;
  read.columns = {.keep = columns};
  try {
    return read_table(data.path, read);
  } catch (const FileError& error) {
    constexpr std::string_view kUsual = "--columns";
    std::string message = error.what();
    const std::size_t place = message.find(kUsual);
    throw FileError(place == std::string::npos ? message
                                               : message.replace(place, kUsual.size(), flag));
  }
}

Names output_names(const Table& outputs) {
  Names names = outputs.column_names;
  for (Index d = std::ssize(names); d < outputs.cols(); ++d) {
    names.push_back(fmt::format("output_{}", d + 1));
  }
  return names;
}

Names draw_names(const Names& outputs, Index count) {
  Names names;
  for (const std::string& output : outputs) {
    for (Index i = 1; i <= count; ++i) names.push_back(fmt::format("{}_{}", output, i));
  }
  return names;
}

/// Draws from the prior of each output, in its own units.
Matrix prior_draws(Context& context, const RegressionModel& model, const Matrix& points,
                   Index count, std::uint64_t seed) {
  return std::visit(
      [&](const auto& fitted) {
        Matrix draws = sample_prior(context, fitted.kernel, points.view(),
                                    count * std::ssize(fitted.scale), seed);
        for (Index i = 0; i < draws.view().size(); ++i) {
          const Index d = i % draws.cols / count;
          draws.values[i] = fitted.offset[d] + fitted.scale[d] * draws.values[i];
        }
        return draws;
      },
      model);
}

void write_predictions(const RegressArguments& arguments, Regression& fitted, const Table& at,
                       const Names& names) {
  const FitOptions& options = arguments.options;
  const Matrix points = in_doubles(at);
  const Noise noise = arguments.without_noise ? Noise::left_out : Noise::included;
  Context context(fitted.summary.device, {.threads = options.threads});
  if (arguments.from_prior) {
    const Matrix draws =
        prior_draws(context, fitted.model, points, arguments.samples, options.seed);
    return write_matrix(arguments.output, draws, draw_names(names, arguments.samples), at.labels);
  }

  const Regressor regressor(context, std::move(fitted.model));
  if (!arguments.covariance_output.empty()) {
    write_matrix(arguments.covariance_output, regressor.exact().covariance(points.view(), noise),
                 {}, {});
  }
  if (!arguments.variance_output.empty()) {
    write_matrix(arguments.variance_output, regressor.predict({points.view()}, noise).variance,
                 names, at.labels);
  }
  if (arguments.samples == 0) {
    return write_matrix(arguments.output, regressor.mean({points.view()}), names, at.labels);
  }
  write_matrix(arguments.output,
               regressor.exact().sample(points.view(), arguments.samples, options.seed, noise),
               draw_names(names, arguments.samples), at.labels);
}

nlohmann::ordered_json describe(const Regression& fitted, const Table& inputs) {
  const FitSummary& summary = fitted.summary;
  nlohmann::ordered_json report = {
      {summary.method == Method::exact ? "log_marginal_likelihood" : "elbo", fitted.objective},
      {"method", to_string(summary.method)},
      {"rows", inputs.rows()},
      {"inputs", inputs.cols()},
      {"steps", summary.steps},
      {"stop_reason", to_string(summary.stop_reason)},
      {"seconds", summary.seconds},
      {"device", summary.device.name()}};
  describe_kernel(fitted.kernel(), report);
  report["noise_variance"] = fitted.noise_variance();
  report["scale"] = std::visit([](const auto& model) { return model.scale; }, fitted.model);
  report["relevance"] = fitted.kernel().relevance(inputs.cols());
  return report;
}

}  // namespace

int run_regress(const RegressArguments& arguments) {
  check_tables({arguments.output, arguments.variance_output, arguments.covariance_output},
               {arguments.data.path, arguments.at});
  const Table outputs = read_chosen(arguments.data, "--outputs", arguments.outputs);
  const Matrix variances =
      arguments.input_variances.empty()
          ? Matrix()
          : in_doubles(read_chosen(arguments.data, "--input-variances", arguments.input_variances));
  ReadOptions read = arguments.data.read;
  read.allow_missing = false;
  Names& dropped = read.columns.drop;
  dropped.insert(dropped.end(), arguments.outputs.begin(), arguments.outputs.end());
  dropped.insert(dropped.end(), arguments.input_variances.begin(), arguments.input_variances.end());
  const Table inputs = read_table(arguments.data.path, read);
  read.columns = {};
  const Table at = arguments.at.empty() ? inputs : read_like(inputs, arguments.at, read);

  FitOptions options = arguments.options;
  if (options.method == Method::automatic &&
      (!arguments.covariance_output.empty() || (arguments.samples > 0 && !arguments.from_prior))) {
    options.method = Method::exact;
  }
  const Matrix x = in_doubles(inputs);
  Regression fitted;
  with_progress(options, [&](const FitOptions& watched) {
    fitted = fit_regression({x.view(), variances.view()}, outputs.data, watched);
  });
  const nlohmann::ordered_json report = describe(fitted, inputs);
  if (!arguments.output.empty()) write_predictions(arguments, fitted, at, output_names(outputs));
  print_report(report, arguments.json);
  return exit_status_after_fit();
}

}  // namespace gplvm::cli
