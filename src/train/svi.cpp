#include "train/svi.hpp"

#include <cmath>

#include "train/svi_schedule.hpp"

namespace gplvm {
namespace {

constexpr int kMaxSetbacks = 10;

/// The state of the optimiser, on the device, and one step of it.
class Stepper {
 public:
  Stepper(Bound& bound, View parameters, Index batch_size, std::uint64_t seed)
      : bound_(bound),
        backend_(bound.backend()),
        layout_(bound.layout()),
        globals_(parameters.data, 1, layout_.global_count()),
        seed_(seed),
        order_(backend_, 1, layout_.rows),
        batch_(backend_, 1, batch_size),
        clock_(backend_, 1, 1),
        moments_(backend_, 2, globals_.cols),
        saved_globals_(backend_, 2, globals_.cols),
        position_(layout_.rows) {
    backend_.copy(globals_, saved_globals_.row_range(0, 1));
    const auto step = [this] { take_step(); };
    step_ = bound.can_be_recorded() ? backend_.repeatable(step) : step;
    restart();
  }

  /// Takes steps at the rates in `clock`, and gives the mean of their estimates of the bound. If
  /// that is not finite, the globals go back to the last that gave finite steps.
  double run(Index steps, SviClock clock) {
    backend_.copy(globals_, saved_globals_.row_range(1, 1));
    double total = 0;
    for (Index left = steps; left > 0;) {
      if (position_ >= layout_.rows) start_epoch();
      const Index burst = std::min(left, divide_up(layout_.rows - position_, batch_.cols));
      clock.position = position_;
      clock.step = age_;
      clock.bound_total = 0;
      backend_.upload(clock_.data, &clock, sizeof clock);
      for (Index i = 0; i < burst; ++i) step_();
      total += backend_.to_host(&clock_.data->bound_total, 1)[0];
      position_ += burst * batch_.cols;
      age_ += burst;
      left -= burst;
    }
    if (std::isfinite(total)) {
      backend_.copy(saved_globals_.row_range(1, 1), saved_globals_.row_range(0, 1));
      bound_.refresh();
    } else {
      restart();
    }
    return total / static_cast<double>(steps) + bound_.observations().log_jacobian();
  }

 private:
  void start_epoch() {
    backend_.shuffle(order_.data, layout_.rows, seed_ * 0x9e3779b97f4a7c15 + epoch_++);
    position_ = 0;
  }

  void restart() {
    backend_.copy(saved_globals_.row_range(0, 1), globals_);
    backend_.fill(moments_, 0);
    age_ = 0;
    start_epoch();
    const Index sample = std::min(layout_.rows, 8 * batch_.cols);
    bound_.set_parameters(globals_.data);
    bound_.start_svi({layout_.rows - sample, sample, order_.data});
  }

  void take_step() {
    const Scratch estimate(backend_, 1, 1);
    const Scratch gradient(backend_, 1, globals_.cols);
    backend_.apply(1, batch_.cols,
                   SelectBatch{clock_.data, order_.data, layout_.rows - batch_.cols, batch_.data});
    bound_.set_parameters(globals_.data);
    bound_.svi_pass({0, batch_.cols, batch_.data}, clock_.data, globals_.data, gradient.data);
    bound_.evaluate(estimate.data);
    bound_.noise_gradient(gradient.data);
    bound_.update_posterior(clock_.data);
    backend_.apply(
        1, layout_.first_noise(),
        AdamStep{clock_.data, gradient.data, moments_.row(0), moments_.row(1), globals_.data});
    backend_.apply(layout_.noise_count, layout_.columns / layout_.noise_count,
                   NoiseStep{{},
                             clock_.data,
                             gradient.data + layout_.first_noise(),
                             bound_.counts(),
                             globals_.data + layout_.first_noise()});
    backend_.apply(1, 1, AdvanceClock{clock_.data, batch_.cols, estimate.data});
  }

  Bound& bound_;
  Backend& backend_;
  ParameterLayout layout_;
  View globals_;  // The start of the flat vector.
  std::uint64_t seed_;
  Buffer<Index> order_;
  Buffer<Index> batch_;
  Buffer<SviClock> clock_;
  Buffer<> moments_;
  Buffer<> saved_globals_;  // The last known to be good, and those that the current run began with.
  std::function<void()> step_;
  Index position_;
  Index age_ = 0;  // Steps since the last restart.
  std::uint64_t epoch_ = 0;
};

}  // namespace

TrainingOutcome train_svi(Bound& bound, View parameters, Monitor& monitor) {
  const ParameterLayout& layout = bound.layout();
  SviSchedule schedule(monitor.options, layout.rows, bound.observations().survey().entries);
  Stepper stepper(bound, parameters, schedule.batch_size(), monitor.options.seed);
  const auto stop = [&](StopReason reason) {
    return TrainingOutcome{reason, schedule.step(), schedule.step()};
  };
  for (int setbacks = 0; schedule.next_group() > 0;) {
    const double elbo = stepper.run(schedule.next_group(), schedule.rates());
    schedule.advance(elbo);
    if (!std::isfinite(elbo)) {
      if (++setbacks == kMaxSetbacks) return stop(StopReason::no_further_progress);
    } else if (!monitor.report(schedule.step(), schedule.last_step(), elbo)) {
      return stop(StopReason::cancelled);
    }
  }
  return stop(schedule.converged() ? StopReason::converged : StopReason::step_limit);
}

}  // namespace gplvm
