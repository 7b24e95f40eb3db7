// The search for new rows' latents. Each starts at the training latent whose prediction fits it
// best, and climbs its own part of the bound by Gauss-Newton steps while q(v) stays fixed. Where
// that part has no closed form, the row climbs as a point, and takes its covariance from the
// curvature there.
#pragma once

#include "gplvm/predict.hpp"
#include "model/latent_reader.hpp"

namespace gplvm {

/// Gives the rows latents of the form `mode`. `complete` says of each whether it has every entry,
/// at the model's typical weight.
void search_latents(const Model& model, const Observations& observations, const SideInputs& side,
                    const std::vector<bool>& complete, Latent mode, Embedding& out);

}  // namespace gplvm
