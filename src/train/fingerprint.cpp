#include "train/fingerprint.hpp"

#include <fmt/format.h>

#include <numeric>

#include "formulas/common.hpp"

namespace gplvm {

Fingerprint fingerprint_of(const DataSurvey& survey, const FitOptions& options) {
  Fingerprint fingerprint;
  const auto add = [&](const char* name, const auto& value) {
    fingerprint.emplace_back(name, fmt::to_string(value));
  };
  add("gplvm version", GPLVM_VERSION);
  add("data", fmt::format("of {} x {}, {}, digest {:016x}", survey.shard.all_rows(), survey.columns,
                          survey.sparse ? "sparse" : "dense", survey.digest));
  add("latent_dim", options.latent_dim);
  add("inducing", options.inducing);
  add("method", to_string(options.method));
  add("covariance", to_string(options.covariance));
  add("noise_per_column", options.noise_per_column);
  add("scale_per_column", options.scale_per_column);
  add("batch_size", options.batch_size);
  add("max_steps", options.max_steps);
  add("tolerance", options.tolerance);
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
