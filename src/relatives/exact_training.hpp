// What exact regression and the exact GPLVM share.
#pragma once

#include <string_view>
#include <vector>

#include "gplvm/exact_gp.hpp"
#include "model/data_survey.hpp"
#include "train/monitor.hpp"

namespace gplvm {

/// What the exact method cannot take among these data and options; empty if there is nothing.
std::string_view why_not_exact(const Data& data, const DataSurvey& survey,
                               const FitOptions& options);
/// Throws that as InvalidArgument.
void require_exact(const Data& data, const DataSurvey& survey, const FitOptions& options);

Device exact_device(const FitOptions& options, Index rows);
Matrix complete_values(const Data& data, const DataSurvey& survey);

enum class Inputs {
  given,
  free,
  under_prior,  ///< Free, with the log density of N(0, I) added to the objective.
};

struct ExactOutcome {
  FitSummary summary;
  double objective;  ///< Total nats, in the outputs' own units.
  std::vector<double> trace;
};

/// Maximises the marginal likelihood by L-BFGS, in place, over what is not frozen.
ExactOutcome train_exact(Context& context, ExactGp& gp, Inputs inputs, const FitOptions& options);

/// fit() for Method::exact, after its checks. `model` has its offsets.
FitResult fit_exact_gplvm(const Data& data, const DataSurvey& survey, Model model,
                          Monitor& monitor);

}  // namespace gplvm
