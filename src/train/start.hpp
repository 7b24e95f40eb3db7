#pragma once

#include "backend/backend.hpp"
#include "gplvm/fit.hpp"
#include "model/observations.hpp"

namespace gplvm {

/// The model that training starts from: latents from PCA, inducing inputs spread among them.
Model starting_model(Backend& backend, const Observations& observations,
                     const Standardization& standardization, const FitOptions& options,
                     Method method);

}  // namespace gplvm
