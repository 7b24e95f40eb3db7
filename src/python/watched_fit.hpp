#pragma once

#include "conversions.hpp"

namespace gplvm::python {

using Settings = std::map<std::string, std::string>;

/// Options under which an exception from a signal handler or from `report` ends the fit. It is kept
/// to be returned with the model, so that Ctrl-C loses no work.
class WatchedFit {
 public:
  WatchedFit(const Settings& settings, const nb::callable& report) {
    // Getting the GIL from a busy thread takes 5 ms, which is longer than many steps.
    constexpr double kSecondsBetweenReports = 0.1;
    for (const auto& [name, text] : settings) set_option(options, name, text);
    options.on_progress = [this, &report](const Progress& progress) {
      if (progress.seconds < next_report_) return true;
      const nb::gil_scoped_acquire gil;
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        report(progress.step, progress.max_steps, progress.elbo);
        next_report_ = progress.seconds + kSecondsBetweenReports;
      } catch (const nb::python_error& error) {
        interruption = nb::borrow(error.value());
      }
      return interruption.is_none();
    };
  }
  WatchedFit(const WatchedFit&) = delete;
  WatchedFit& operator=(const WatchedFit&) = delete;

  FitOptions options;
  nb::object interruption = nb::none();

 private:
  double next_report_ = 0;
};

inline nb::dict to_dict(const FitSummary& summary) {
  nb::dict members;
  members["n_iter"] = summary.steps;
  members["stop_reason"] = to_string(summary.stop_reason);
  members["method"] = to_string(summary.method);
  members["device"] = summary.device.name();
  return members;
}

}  // namespace gplvm::python
