#include "cli/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace gplvm::cli {
namespace {

/// Half the prior's variance: below it, the data say where the rows lie along a dimension.
constexpr double kUsedBelowVariance = 0.5;
constexpr double kBarWidth = 30;

std::vector<std::string> label_names(const Model& model) {
  std::vector<std::string> names(model.labels.size());
  std::ranges::transform(model.labels, names.begin(), &LabelColumn::name);
  return names;
}

Index missing_entries(const Model& model, const FitSummary& summary) {
  return model.latent_mean.rows * std::ssize(model.offset) - summary.entries;
}

void print_json(const Model& model, const FitSummary& summary) {
  const nlohmann::ordered_json object = {
      {"elbo", model.elbo},
      {"steps", summary.steps},
      {"evaluations", summary.evaluations},
      {"seconds", summary.seconds},
      {"training_seconds", summary.training_seconds},
      {"device", summary.device.name()},
      {"device_description", summary.device_description},
      {"method", to_string(summary.method)},
      {"stop_reason", to_string(summary.stop_reason)},
      {"resumed", summary.resumed},
      {"streamed", summary.streamed},
      {"pilot_rows", summary.pilot_rows},
      {"rows", model.latent_mean.rows},
      {"columns", model.offset.size()},
      {"missing", missing_entries(model, summary)},
      {"labels", label_names(model)},
      {"inducing", model.inducing.rows},
      {"relevance", model.relevance()},
      {"median_latent_variance", model.median_latent_variance()},
      {"noise", model.noise_in_data_units()},
  };
  fmt::print("{}\n", object.dump());
}

void print_dimensions(const Model& model) {
  const std::vector<double> relevance = model.relevance();
  const std::vector<double> variance = model.median_latent_variance();
  const double largest = std::ranges::max(relevance);
  int used = 0;
  fmt::print("\ndimension  relevance  median variance\n");
  for (std::size_t q = 0; q < relevance.size(); ++q) {
    const bool known = static_cast<Index>(q) >= model.latent_dim();
    const bool in_use = known || variance[q] < kUsedBelowVariance;
    used += in_use && !known ? 1 : 0;
    const std::string bar(
        std::lround(std::ceil(largest > 0 ? kBarWidth * (relevance[q] / largest) : 0)), '#');
    fmt::print("{:>9}  {:>9.3g}  {:>15.3g}  {}\n", q + 1, relevance[q], variance[q],
               in_use ? bar + (known ? " covariate" : "") : "unused");
  }
  if (is_point(model.latent)) return;
  fmt::print("\n{} of {} dimensions are in use (median posterior variance under {}).\n", used,
             model.latent_dim(), kUsedBelowVariance);
}

void print_text(const Model& model, const FitSummary& summary) {
  fmt::print("data     {} rows x {} columns{}\n", model.latent_mean.rows, model.offset.size(),
             model.column_names.empty() ? ", no header" : "");
  if (missing_entries(model, summary) > 0) {
    fmt::print("entries  {} observed, {} missing; {} covariances\n", summary.entries,
               missing_entries(model, summary),
               model.covariance_of.empty() ? "shared-basis" : "full");
  }
  if (!model.labels.empty()) {
    // JSON's quoting shows an empty name, and keeps control characters off the terminal.
    fmt::print("labels   {}, carried along and not modelled\n",
               nlohmann::json(label_names(model)).dump());
  }
  fmt::print("model    {} latents, {} kernel, {} likelihood\n", to_string(model.latent),
             nlohmann::json(model.kernel.form).dump(), to_string(model.likelihood));
  fmt::print("device   {}\n", summary.device_description);
  fmt::print("method   {}, {} inducing inputs\n", to_string(summary.method), model.inducing.rows);
  fmt::print("bound    {:.2f} nats\n", model.elbo);
  if (const std::vector<double> noises = model.noise_in_data_units(); !noises.empty()) {
    const auto [least, most] = std::ranges::minmax(noises);
    fmt::print("noise    {} {:.3g}{}\n",
               model.likelihood == Likelihood::negative_binomial ? "dispersion" : "variance", least,
               most > least ? fmt::format(" to {:.3g}", most) : "");
  }
  fmt::print("stopped  {} after {} steps, {:.1f} s\n", to_string(summary.stop_reason),
             summary.steps, summary.seconds);
  print_dimensions(model);
}

}  // namespace

void print_score(const ScoreReport& report, bool json) {
  const Score& score = report.score;
  if (json) {
    const nlohmann::ordered_json object = {
        {"rmse", score.rmse},
        {"nlpd_per_entry", score.nlpd_per_entry},
        {"nlpd_per_row", score.nlpd_per_row},
        {"entries", score.entries},
        {"skipped", report.skipped},
        {"device", report.device.name()},
        {"device_description", report.device_description},
    };
    fmt::print("{}\n", object.dump());
    return;
  }
  fmt::print("entries  {}, {}\n", score.entries,
             report.reconstruction ? "reconstructed from latents that were found from them"
                                   : "predicted from the training latents");
  fmt::print("device   {}\n", report.device_description);
  fmt::print("RMSE     {:.5g}\n", score.rmse);
  fmt::print("NLPD     {:.5g} nats per entry, {:.5g} per row\n", score.nlpd_per_entry,
             score.nlpd_per_row);
}

void print_summary(const FitResult& result, bool json) {
  (json ? print_json : print_text)(result.model, result.summary);
}

}  // namespace gplvm::cli
