#pragma once

#include "model/bound.hpp"
#include "train/monitor.hpp"

namespace gplvm {

/// Stochastic variational inference over the flat parameter vector, in place. A step touches only
/// its batch's rows.
TrainingOutcome train_svi(Bound& bound, View parameters, Monitor& monitor);

}  // namespace gplvm
