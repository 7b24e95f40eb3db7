#pragma once

#include <chrono>
#include <vector>

#include "gplvm/fit.hpp"

namespace gplvm {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Keeps the trace of the bound and tells the caller about it.
struct Monitor {
  const FitOptions& options;
  Stopwatch stopwatch;
  std::vector<double> trace;

  /// False when the caller wants the fit to end.
  bool report(Index step, Index max_steps, double elbo) {
    trace.push_back(elbo);
    return !options.on_progress ||
           options.on_progress({step, max_steps, elbo, stopwatch.seconds()});
  }
};

struct TrainingOutcome {
  StopReason stop_reason;
  Index steps;
  Index evaluations;
};

}  // namespace gplvm
