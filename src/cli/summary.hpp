#pragma once

#include "gplvm/fit.hpp"

namespace gplvm::cli {

/// Describes a fit on stdout, for people or as one JSON object.
void print_summary(const FitResult& result, bool json);

}  // namespace gplvm::cli
