#pragma once

#include "formulas/optimizers.hpp"
#include "gplvm/fit.hpp"
#include "model/state.hpp"

namespace gplvm {

/// The rows per step that a fit with these options takes under SVI.
Index svi_batch_size(const FitOptions& options, Index rows);

/// SVI's step sizes and stopping rule. Rates stay constant until the bound levels off or the steps
/// run short, and then fall to zero over a cool-down that averages the noise out.
class SviSchedule {
 public:
  SviSchedule(const FitOptions& options, Index rows, Index entries, bool after_pilot);

  /// How many steps to take before the host next looks; zero at the end.
  Index next_group() const;
  SviClock rates() const;
  /// After a group, with its mean estimate of the bound. One that is not finite slows the globals.
  void advance(double elbo);

  void visit_state(StateVisitor& state);

  Index batch_size() const { return batch_size_; }
  Index step() const { return step_; }
  Index last_step() const { return last_step_; }
  bool converged() const { return converged_; }

 private:
  Index batch_size_;
  Index epoch_steps_;
  bool after_pilot_;
  Index catch_up_steps_;
  Index window_length_;
  Index last_step_;
  Index noise_held_;  // Longer where every step sees every row, since it then starts low.
  Index cool_down_start_;
  Index group_steps_;
  double least_gain_;
  Index step_ = 0;
  double caution_ = 1;
  bool converged_ = false;

  Index window_steps_ = 0;
  double window_total_ = 0;
  double best_window_;
};

}  // namespace gplvm
