#pragma once

#include <optional>
#include <vector>

#include "gplvm/fit.hpp"
#include "stopwatch.hpp"
#include "train/checkpoint.hpp"

namespace gplvm {

/// What goes on between an optimiser's steps: the trace of the bound, the caller's callback and
/// checkpoints. Workers reach each decision together.
class Monitor {
 public:
  explicit Monitor(const FitOptions& fit_options) : options(fit_options) {}

  /// Turns on the checkpoints that the options ask for, and checks the one to resume from.
  void keep_checkpoints(Fingerprint fingerprint, Memory& memory, const Shard& shard);
  /// Whether the checkpoint to resume from was saved after the pilot fit.
  bool resumes_after_pilot() const { return resuming_ && !saved_in_pilot_; }

  /// Until end_pilot, the optimiser works on a sample, and L-BFGS takes at most that many steps.
  void begin_pilot(Index step_limit);
  void end_pilot();
  Index limit_steps(Index wanted) const { return pilot_ ? std::min(wanted, pilot_steps_) : wanted; }
  /// For an optimiser that is set up: loads its state, if there is a checkpoint to resume from.
  void resume(const Shard& shard, const VisitState& state);
  /// After a step. `state` must be all that the next one depends on.
  void report(Index step, Index max_steps, double elbo, const Shard& shard,
              const VisitState& state);

  /// Whether the caller wants the fit to end.
  bool cancelled() const { return cancelled_; }
  bool resumed() const { return resumed_; }

  const FitOptions& options;
  Stopwatch stopwatch;
  std::vector<double> trace;

 private:
  VisitState with_own_state(const VisitState& state);

  std::optional<CheckpointFile> file_;
  Stopwatch since_saved_;
  bool pilot_ = false;
  Index pilot_steps_ = 0;
  bool resuming_ = false;
  bool saved_in_pilot_ = false;
  bool resumed_ = false;
  bool cancelled_ = false;
};

struct TrainingOutcome {
  StopReason stop_reason;
  Index steps;
  Index evaluations;
};

}  // namespace gplvm
