#pragma once

#include "gplvm/model.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::reference {

/// Every column at the model's own latents, in the data's units and with the noise.
Gaussians decode(const Model& model);

}  // namespace gplvm::reference
