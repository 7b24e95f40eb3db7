#pragma once

#include "gplvm/fit.hpp"

namespace gplvm::cli {

/// Fits with progress on stderr. From here on, SIGINT and SIGTERM end the fit and not the process,
/// so that the model can still be saved.
FitResult fit_with_progress(const Data& data, FitOptions options);
/// The same for any work that takes the options.
void with_progress(FitOptions options, const std::function<void(const FitOptions&)>& work);

/// 0, or after a signal the status that a shell would report for it.
int exit_status_after_fit();

}  // namespace gplvm::cli
