#include "train/fingerprint.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "formulas/common.hpp"

namespace gplvm {

namespace {

/// The same however the rows are dealt out, if each worker gives the number of its first.
std::uint64_t digest_of(MatrixView<const double> values, Index first_row = 0) {
  std::uint64_t digest = 0;
  for (Index n = 0; n < values.rows; ++n) {
    for (Index j = 0; j < values.cols; ++j) {
      digest += scramble(scramble((first_row + n) * values.cols + j + 1) +
                         std::bit_cast<std::uint64_t>(values(n, j)));
    }
  }
  return digest;
}

MatrixView<const double> as_column(std::span<const double> values) {
  return {values.data(), std::ssize(values), 1};
}

}  // namespace

Fingerprint fingerprint_of(const DataSurvey& survey, const RowFacts& facts,
                           const FitOptions& options) {
  Fingerprint fingerprint;
  const auto add = [&](const char* name, const auto& value) {
    fingerprint.emplace_back(name, fmt::to_string(value));
  };
  add("gplvm version", GPLVM_VERSION);
  add("data", fmt::format("of {} x {}, {}, digest {:016x}", survey.shard.all_rows(), survey.columns,
                          survey.sparse ? "sparse" : "dense", survey.digest));
  add("latent_dim", options.latent_dim);
  add("inducing", options.inducing);
  const auto add_rows = [&](const char* name, auto values) {
    std::uint64_t digest = digest_of(values, survey.shard.first_row());
    survey.shard.sum(std::span(&digest, 1));
    add(name, fmt::format("of digest {:016x}", digest));
  };
  add_rows("prior_mean", facts.prior_mean);
  add_rows("prior_variance", facts.prior_variance);
  add_rows("covariates", facts.covariates);
  add_rows("covariate_variance", facts.covariate_variance);
  add_rows("offset", as_column(facts.offset));
  add_rows("exposure", as_column(facts.exposure));
  add_rows("time", as_column(facts.time));
  add_rows("sequence", as_column(facts.sequence));
  const Start& start = options.start;
  add_rows("start.latent_mean", start.latent_mean);
  std::uint64_t starts = digest_of(start.inducing);
  for (const auto* values :
       {&start.lengthscale, &start.variance, &start.shape, &start.noise_variance, &start.offset})
    starts = scramble(starts + digest_of(as_column(std::span(*values))));
  add("start", fmt::format("of digest {:016x}", starts));
  const auto& [latents, inducing, kernel, noise] = options.frozen;
  add("frozen", fmt::format("latents {}, inducing {}, kernel {}, noise {}", latents, inducing,
                            kernel, noise));
  add("latent", to_string(options.latent));
  add("kernel", options.kernel);
  add("likelihood", to_string(options.likelihood));
  add("degrees_of_freedom", options.degrees_of_freedom);
  add("windows", options.windows);
  add("row_offsets", options.row_offsets);
  add("encoder_width", options.encoder_width);
  add("time_scale", options.time_scale);
  add("method", to_string(options.method));
  add("covariance", to_string(options.covariance));
  add("noise_per_column", options.noise_per_column);
  add("scale_per_column", options.scale_per_column);
  add("batch_size", options.batch_size);
  add("max_steps", options.max_steps);
  add("tolerance", options.tolerance);
  add("pilot", options.pilot);
  add("seed", options.seed);
  return fingerprint;
}

void require_same_in_all_workers(const Fingerprint& fingerprint, const Shard& shard) {
  for (const auto& [name, value] : fingerprint) {
    const auto mix = [](std::uint64_t hash, char letter) { return scramble(hash + letter); };
    const auto hash =
        static_cast<double>(std::accumulate(value.begin(), value.end(), std::uint64_t{0}, mix));
    if (shard.total(shard.leaders(hash) == hash ? 0 : 1) > 0) {
      throw InvalidArgument(fmt::format("the workers differ in {}", name));
    }
  }
}

}  // namespace gplvm
