#pragma once

#include "gplvm/model.hpp"

namespace gplvm {

/// The part of Model::validate that covers what the bound depends on.
void validate_parameters(const Model& model);

}  // namespace gplvm
