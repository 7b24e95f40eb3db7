#pragma once

#include <optional>

#include "model/bound.hpp"
#include "train/monitor.hpp"

namespace gplvm {

/// Stochastic variational inference over the flat parameter vector, in place. A step touches only
/// its batch's rows. After a pilot fit, `pilot_rows` are those whose latents it trained.
TrainingOutcome train_svi(Bound& bound, View parameters, ConstView rates, Monitor& monitor,
                          std::optional<RowSet> pilot_rows = {});

}  // namespace gplvm
