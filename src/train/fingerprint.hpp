#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gplvm/fit.hpp"
#include "model/data_survey.hpp"

namespace gplvm {

/// Names, each with a value that is one line of text.
using Fingerprint = std::vector<std::pair<std::string, std::string>>;

/// Everything that decides a fit's course, apart from rounding. A checkpoint with another
/// fingerprint is refused, and so are workers that disagree on it.
Fingerprint fingerprint_of(const DataSurvey& survey, const RowFacts& facts,
                           const FitOptions& options);

void require_same_in_all_workers(const Fingerprint& fingerprint, const Shard& shard);

}  // namespace gplvm
