#include "train/svi_schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gplvm {
namespace {

constexpr Index kStepsPerGroup = 25;
constexpr Index kWindowsByDefault = 12;
// So that a signal never waits long for the end of a group.
constexpr Index kMostRowsPerGroup = Index{1} << 19;
// After a pilot fit only the latents move at first, since many are still a neighbour's.
constexpr Index kCatchUpEpochs = 2;
// A pilot fit ends in a narrow valley. A faster rate lost ground on oil flow, and gained little on
// faces.
constexpr double kRateAfterPilot = 0.001;
constexpr double kRate = 0.05;

Index window_length(Index epoch_steps, bool after_pilot) {
  // Windows of whole epochs cover the same rows, so their bounds differ by little noise.
  return after_pilot ? round_up(100, epoch_steps) : std::max<Index>(500, 4 * epoch_steps);
}

}  // namespace

Index svi_batch_size(const FitOptions& options, Index rows) {
  return std::min(rows, options.batch_size > 0 ? options.batch_size
                                               : std::max<Index>(round_up(rows / 128, 512), 1024));
}

SviSchedule::SviSchedule(const FitOptions& options, Index rows, Index entries, bool after_pilot)
    : batch_size_(svi_batch_size(options, rows)),
      epoch_steps_(divide_up(rows, batch_size_)),
      after_pilot_(after_pilot),
      catch_up_steps_(after_pilot ? kCatchUpEpochs * epoch_steps_ : 0),
      window_length_(window_length(epoch_steps_, after_pilot)),
      last_step_(options.max_steps > 0 ? options.max_steps
                                       : catch_up_steps_ + kWindowsByDefault * window_length_),
      noise_held_(epoch_steps_ == 1 ? std::min(last_step_ / kWindowsByDefault, window_length_) : 0),
      cool_down_start_(last_step_ - last_step_ / 4),
      group_steps_(std::clamp<Index>(std::min(last_step_ / 8, kMostRowsPerGroup / batch_size_), 1,
                                     kStepsPerGroup)),
      least_gain_(options.tolerance * static_cast<double>(entries)),
      best_window_(-std::numeric_limits<double>::infinity()) {}

Index SviSchedule::next_group() const {
  const Index to_boundary =
      step_ < catch_up_steps_ ? catch_up_steps_ - step_ : window_length_ - window_steps_;
  return std::min({group_steps_, to_boundary, last_step_ - step_});
}

SviClock SviSchedule::rates() const {
  const double heat = step_ <= cool_down_start_
                          ? 1
                          : static_cast<double>(last_step_ - step_) /
                                static_cast<double>(last_step_ - cool_down_start_);
  if (step_ < catch_up_steps_) return {.latent_rate = 0.9, .sampled_rate = 0.9, .spread_rate = 0.5};
  // By the end q(v) averages over about an epoch.
  const double averaging = std::clamp(1 / static_cast<double>(epoch_steps_), 0.25 * heat, 0.25);
  return {.learning_rate = (after_pilot_ ? kRateAfterPilot : kRate) * heat * caution_,
          // The noise is held at first, so that the latents spread before it can explain them away.
          .noise_rate = step_ <= noise_held_ ? 0 : 0.05 * heat,
          .statistics_rate = averaging,
          .latent_rate = 0.9,
          .sampled_rate = 0.5 * std::max(heat, 0.2),
          .spread_rate = 0.25 * std::max(heat, 0.2)};
}

void SviSchedule::visit_state(StateVisitor& state) {
  state.numbers("schedule", step_, last_step_, cool_down_start_, caution_, converged_,
                window_steps_, window_total_, best_window_);
}

void SviSchedule::advance(double elbo) {
  const Index group = next_group();
  step_ += group;
  if (!std::isfinite(elbo)) {
    caution_ /= 2;
    return;
  }
  if (step_ <= catch_up_steps_) return;
  window_steps_ += group;
  window_total_ += elbo * static_cast<double>(group);
  if (window_steps_ < window_length_) return;

  const double mean = window_total_ / static_cast<double>(window_steps_);
  if (least_gain_ > 0 && step_ < cool_down_start_ && mean - best_window_ < least_gain_) {
    converged_ = true;
    cool_down_start_ = step_;
    last_step_ = std::min(last_step_, step_ + step_ / 2);
  }
  best_window_ = std::max(best_window_, mean);
  window_steps_ = 0;
  window_total_ = 0;
}

}  // namespace gplvm
