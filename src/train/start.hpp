#pragma once

#include "backend/backend.hpp"
#include "gplvm/fit.hpp"
#include "model/observations.hpp"

namespace gplvm {

/// Completes a model that has its offsets into the one that training starts from: latents from PCA,
/// and inducing inputs spread among them.
void choose_start(const Observations& observations, const RowFacts& facts,
                  const FitOptions& options, Method method, Model& model);

}  // namespace gplvm
