#include "gplvm/pca.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/output.hpp"
#include "cli/relatives.hpp"
#include "gplvm/device_choice.hpp"

namespace gplvm::cli {
namespace {

Matrix linear_scores(Context& context, const PcaArguments& arguments, const Table& training,
                     const Table& rows, nlohmann::ordered_json& report) {
  const Pca pca = fit_pca(context, training.data, arguments.components);
  report["variances"] = pca.variances;
  report["total_variance"] = pca.total_variance;
  if (!arguments.probabilistic) return transform(context, pca, rows.data);
  PpcaPosterior posterior = ppca_posterior(context, pca, rows.data);
  report["noise"] = pca.noise_variance();
  report["latent_variance"] = posterior.variance;
  report["log_likelihood"] =
      std::accumulate(posterior.log_likelihood.begin(), posterior.log_likelihood.end(), 0.0);
  return std::move(posterior.mean);
}

Matrix kernel_scores(Context& context, const PcaArguments& arguments, const Table& training,
                     const Table& rows, nlohmann::ordered_json& report) {
  const KernelPca pca =
      fit_kernel_pca(context, in_doubles(training).view(), arguments.components, arguments.kernel);
  report["eigenvalues"] = pca.eigenvalues;
  describe_kernel(pca.kernel, report);
  return &rows == &training ? pca.scores() : transform(context, pca, in_doubles(rows).view());
}

}  // namespace

int run_pca(const PcaArguments& arguments) {
  check_tables({arguments.output}, {arguments.data.path, arguments.new_rows});
  ReadOptions read = arguments.data.read;
  read.allow_missing = false;
  const Table training = read_table(arguments.data.path, read);
  const bool has_new_rows = !arguments.new_rows.empty();
  const Table new_rows = has_new_rows ? read_like(training, arguments.new_rows, read) : Table();
  const Table& rows = has_new_rows ? new_rows : training;

  const bool linear = arguments.kernel.form.empty();
  Context context(device_for_pca(arguments.device, training.rows(), training.cols(), !linear),
                  {.threads = arguments.threads});
  nlohmann::ordered_json report = {
      {"rows", training.rows()}, {"columns", training.cols()}, {"device", context.device().name()}};
  const Matrix scores =
      (linear ? linear_scores : kernel_scores)(context, arguments, training, rows, report);
  write_matrix(arguments.output, scores, latent_names(scores.cols, false), rows.labels);
  print_report(report, arguments.json);
  return 0;
}

}  // namespace gplvm::cli
