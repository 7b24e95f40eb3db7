#pragma once

#include "model/bound.hpp"
#include "train/monitor.hpp"

namespace gplvm {

/// Maximises the collapsed bound over the flat parameter vector, in place.
TrainingOutcome train_collapsed(Bound& bound, View parameters, Monitor& monitor);

}  // namespace gplvm
