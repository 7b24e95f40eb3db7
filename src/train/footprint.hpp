// How much memory a fit will take beside the caller's data, so that one that cannot fit is refused
// before it starts.
#pragma once

#include "backend/backend.hpp"
#include "train/plan.hpp"

namespace gplvm {

/// In float64 values.
struct Footprint {
  double model;     ///< On the host: the start and the result.
  double rows;      ///< The optimiser's arrays over this worker's rows.
  double the_rest;  ///< On the back end: q(v), the statistics and one chunk's workspace.
};

Footprint estimate_footprint(const Backend& backend, const DataSurvey& survey, Index covariates,
                             const FitOptions& options, const Plan& plan);

/// Throws, with the bytes needed and what would lessen them, if the host or the device lacks room.
void require_room_for_fit(const Backend& backend, const Footprint& footprint, Place rows);

}  // namespace gplvm
