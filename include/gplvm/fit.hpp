#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "gplvm/context.hpp"
#include "gplvm/data.hpp"
#include "gplvm/export.hpp"
#include "gplvm/model.hpp"
#include "gplvm/ops.hpp"
#include "gplvm/workers.hpp"

namespace gplvm {

enum class Method { automatic, collapsed, svi };
/// The form of each column's inducing covariance when the data have holes.
enum class Covariance {
  automatic,
  full,          ///< One per pattern of holes, with expectations in closed form.
  shared_basis,  ///< Diagonal in a basis that the columns share, with sampled latents. SVI only.
};
enum class StopReason { converged, step_limit, no_further_progress, cancelled };

GPLVM_API std::string_view to_string(Method method);
GPLVM_API std::string_view to_string(Covariance covariance);
GPLVM_API std::string_view to_string(StopReason reason);

struct Progress {
  Index step = 0;
  Index max_steps = 0;
  double elbo = 0;  ///< In the data's own units; under SVI, an estimate from recent batches.
  double seconds = 0;
  /// Whether this is still the fit of a sample with which SVI starts on a large table. The bound is
  /// then the sample's, and the steps count from 1 again afterwards.
  bool pilot = false;
};

/// A fit saves its state from time to time, and when it is cancelled. It never removes the file:
/// do that once the model is safe.
struct CheckpointOptions {
  std::filesystem::path path;  ///< Empty for no checkpoints.
  double seconds = 300;        ///< Between saves.
  /// Carries on from the file, if it exists. Otherwise an existing file is refused.
  bool resume = false;
};

struct FitOptions {
  Index latent_dim = 10;
  Index inducing = 50;
  Method method = Method::automatic;
  Covariance covariance = Covariance::automatic;
  bool noise_per_column = false;
  bool scale_per_column = false;  ///< Otherwise all columns share one scale.
  Index batch_size = 0;           ///< Rows per SVI step; 0 chooses. Setting it selects SVI.
  Index max_steps = 0;            ///< L-BFGS iterations or SVI steps; 0 chooses.
  /// Stop once the bound gains less than this many nats per entry of the data over a window of
  /// steps. 0 runs to max_steps.
  double tolerance = 1e-4;
  Device device;
  int threads = 0;  ///< CPU threads; 0 takes OpenMP's default.
  std::uint64_t seed = 0;
  /// Called after each L-BFGS iteration or group of SVI steps. Returning false ends the fit, which
  /// still gives a whole model.
  std::function<bool(const Progress&)> on_progress;
  CheckpointOptions checkpoint;
  Workers workers;
  /// The bytes of a GPU that data and latents may take; 0 allows most of what is free. What does
  /// not fit stays on the host and is streamed.
  std::size_t resident_bytes = 0;
};

struct FitSummary {
  Method method = Method::automatic;  ///< The one that ran.
  Device device;                      ///< The one that it ran on.
  std::string device_description;
  StopReason stop_reason = StopReason::converged;
  Index steps = 0;
  Index evaluations = 0;        ///< Of the bound and its gradient.
  double seconds = 0;           ///< The whole call.
  double training_seconds = 0;  ///< The steps alone, without the start and the final pass.
  Index entries = 0;            ///< Observed, over all workers.
  Index pilot_rows = 0;         ///< The size of the sample that was fitted first, if one was.
  bool resumed = false;         ///< Times are of this call, but steps are of the whole fit.
  bool streamed = false;        ///< Whether the data stayed on the host while a GPU worked on them.
};

struct FitResult {
  Model model;
  FitSummary summary;
};

/// Fits a Bayesian GPLVM to data that may have holes. One seed gives the same bits on one device
/// and thread count, whether or not the fit was resumed. With several workers, the first one's
/// model has the latents of all rows, and each other's has those of its own.
GPLVM_API FitResult fit(const Data& data, const FitOptions& options = {});

/// The collapsed bound of the model's training data, in total nats and the data's own units. The
/// model's inducing posterior and stored bound are not read and may be empty.
GPLVM_API double collapsed_bound(Context& context, const Model& model, const Data& data);

}  // namespace gplvm
