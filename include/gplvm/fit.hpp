#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gplvm/context.hpp"
#include "gplvm/data.hpp"
#include "gplvm/export.hpp"
#include "gplvm/model.hpp"
#include "gplvm/ops.hpp"
#include "gplvm/workers.hpp"

namespace gplvm {

enum class Method { automatic, collapsed, svi, exact };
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

/// The user's own starting values, in the units of Model. What is left out is chosen from the data.
struct Start {
  MatrixView<const double> latent_mean;  ///< N x Q
  MatrixView<const double> inducing;     ///< M x (Q + C)
  std::vector<double> lengthscale;       ///< These three are Kernel's. One value stands for all.
  std::vector<double> variance;
  std::vector<double> shape;
  std::vector<double> noise_variance;  ///< One value, or D with a noise per column.
  std::vector<double> offset;          ///< D. Training never changes these.
};

/// What keeps its starting value.
struct Frozen {
  bool latents = false;
  bool inducing = false;
  bool kernel = false;
  bool noise = false;
};

struct FitOptions {
  Index latent_dim = 10;  ///< With covariates it may be 0, which gives sparse GP regression.
  Index inducing = 50;
  Latent latent = Latent::bayesian;
  std::string kernel = "rbf";  ///< A Kernel's form.
  Likelihood likelihood = Likelihood::gaussian;
  double degrees_of_freedom = 4;  ///< For Student-t; over 2.
  bool windows = false;           ///< Gaussian-window inducing variables, for a single rbf.
  bool row_offsets = false;       ///< Learn an offset for each row.
  Index encoder_width = 64;
  double time_scale = 0;  ///< Of the prior over RowFacts::time, in its units; 0 chooses.
  Start start;
  Frozen frozen;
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
  bool pilot =
      true;  ///< Whether SVI on a large table may start from a fit of a sample of its rows.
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
  std::size_t workspace_bytes = 0;  ///< Beyond the data, the parameters and the optimiser's state.
};

struct FitResult {
  Model model;
  FitSummary summary;
};

/// Fits a GPLVM to data that may have holes. One seed gives the same bits on one device
/// and thread count, whether or not the fit was resumed. With several workers, the first one's
/// model has the latents of all rows, and each other's has those of its own.
GPLVM_API FitResult fit(const Data& data, const FitOptions& options = {});

/// The collapsed bound of the model's training data, in total nats and the data's own units. The
/// model's inducing posterior and stored bound are not read and may be empty.
GPLVM_API double collapsed_bound(Context& context, const Model& model, const Data& data);

}  // namespace gplvm
