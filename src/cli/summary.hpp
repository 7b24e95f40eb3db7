#pragma once

#include <string>

#include "gplvm/fit.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::cli {

/// Describes a fit on stdout, for people or as one JSON object.
void print_summary(const FitResult& result, bool json);

struct ScoreReport {
  Score score;
  Index skipped = 0;
  bool reconstruction = false;  ///< The latents were found from the entries that were scored.
  Device device;
  std::string device_description;
};
void print_score(const ScoreReport& report, bool json);

}  // namespace gplvm::cli
