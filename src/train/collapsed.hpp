#pragma once

#include "model/closed_form_bound.hpp"
#include "train/monitor.hpp"

namespace gplvm {

/// Maximises the collapsed bound over the flat parameter vector, in place. `rates` are those
/// of train/rates.hpp.
TrainingOutcome train_collapsed(ClosedFormBound& bound, View parameters, ConstView rates,
                                Monitor& monitor);

}  // namespace gplvm
