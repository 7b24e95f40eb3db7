#pragma once

#include "gplvm/predict.hpp"
#include "ops/entries.hpp"

namespace gplvm {

/// The moments of the Gaussian process at these entries of the rows, without offsets, scales or
/// noise. The latents' uncertainty is integrated in closed form where the kernel has one for it,
/// and otherwise over fixed draws that match each row's mean and covariance.
Gaussians function_values(const Model& model, const RowLatents& latents, const Entries& entries,
                          Wanted wanted = Wanted::means_and_variances);

}  // namespace gplvm
