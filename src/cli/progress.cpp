#include "cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <ctime>
#include <iostream>
#include <string>
#include <utility>

namespace gplvm::cli {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<std::time_t> caught_at = 0;

void on_signal(int number) {
  const std::time_t now = std::time(nullptr);
  if (caught_signal == 0) {
    caught_at = now;
    caught_signal = number;
  } else if (now > caught_at + 1) {
    // The user insists. A quicker repeat is only an echo, as `timeout` sends.
    static_cast<void>(std::signal(number, SIG_DFL));
    static_cast<void>(std::raise(number));
  }
}

/// A bar that is redrawn in place on a terminal, and an occasional line in a log.
class ProgressDisplay {
 public:
  ProgressDisplay() = default;
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() {
    if (terminal_) std::cerr << "\r" << kEraseLine;
  }

  void show(const Progress& progress) {
    if (progress.seconds < next_seconds_) return;
    next_seconds_ = progress.seconds + (terminal_ ? 0.1 : 10);
    const std::string text =
        fmt::format("{}step {}/{}  bound {:.1f}  {:.0f} s", progress.pilot ? "pilot " : "",
                    progress.step, progress.max_steps, progress.elbo, progress.seconds);
    if (terminal_) {
      const double fraction =
          static_cast<double>(progress.step) /
          static_cast<double>(std::max({progress.max_steps, progress.step, Index{1}}));
      const std::string done(static_cast<std::size_t>(fraction * kBarWidth), '#');
      std::cerr << fmt::format("\r[{:.<{}}] {}{}", done, kBarWidth, text, kEraseLine);
    } else {
      std::cerr << text + '\n';
    }
  }

 private:
  static constexpr int kBarWidth = 20;
  static constexpr const char* kEraseLine = "\033[K";
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  double next_seconds_ = 0;
};

}  // namespace

void with_progress(FitOptions options, const std::function<void(const FitOptions&)>& work) {
  for (const int number : {SIGINT, SIGTERM}) static_cast<void>(std::signal(number, on_signal));
  // Nor may a reader of the log that goes away, as `tee` does on Ctrl-C, cost the model.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  ProgressDisplay display;
  options.on_progress = [&](const Progress& progress) {
    if (options.workers.rank == 0) display.show(progress);
    return caught_signal == 0;
  };
  work(options);
}

FitResult fit_with_progress(const Data& data, FitOptions options) {
  FitResult result;
  with_progress(std::move(options),
                [&](const FitOptions& watched) { result = fit(data, watched); });
  return result;
}

int exit_status_after_fit() { return caught_signal == 0 ? 0 : 128 + caught_signal; }

}  // namespace gplvm::cli
