#include "train/svi.hpp"

#include <cmath>
#include <utility>

#include "train/svi_schedule.hpp"

namespace gplvm {
namespace {

constexpr int kMaxSetbacks = 10;

/// Workers repeat the same arithmetic on the globals, but different devices round differently.
class FollowLeader final : public StateVisitor {
 public:
  FollowLeader(Memory& memory, const Shard& shard) : memory_(memory), shard_(shard) {}
  void shared(const std::string&, View array) override { shard_.follow_leader(memory_, array); }
  void per_row(const std::string&, View) override {}
  void on_host(const std::string&, std::span<double>) override {}

 private:
  Memory& memory_;
  const Shard& shard_;
};

/// The state of the optimiser, on the device, and one step of it.
class Stepper {
 public:
  /// Each worker takes its share of a batch from its own rows, so all end an epoch together.
  Stepper(Bound& bound, View parameters, ConstView rates, Index batch_size,
          const FitOptions& options, std::optional<RowSet> first_sample)
      : bound_(bound),
        backend_(bound.backend()),
        shard_(bound.observations().shard()),
        layout_(bound.layout()),
        globals_(parameters.data, 1, layout_.global_count()),
        rates_(rates),
        steps_noise_(bound.is_gaussian() && !options.frozen.noise),
        seed_(options.seed + shard_.first_row()),
        epoch_steps_(divide_up(shard_.all_rows(), batch_size)),
        order_(backend_, 1, layout_.rows, bound.observations().place_of_lists()),
        batch_(backend_, 1, divide_up(batch_size * layout_.rows, shard_.all_rows())),
        clock_(backend_, 1, 1),
        moments_(backend_, 2, globals_.cols),
        saved_globals_(backend_, 2, globals_.cols) {
    backend_.copy(globals_, saved_globals_.row_range(0, 1));
    const auto step = [this] { take_step(); };
    const bool record = bound.can_be_recorded() && shard_.alone() && !streamed();
    step_ = record ? backend_.repeatable(step) : step;
    restart(first_sample);
  }

  /// Takes steps at the rates in `clock`, and gives the mean of their estimates of the bound. If
  /// that is not finite, the globals go back to the last that gave finite steps.
  double run(Index steps, SviClock clock) {
    backend_.copy(globals_, saved_globals_.row_range(1, 1));
    double total = 0;
    for (Index left = steps; left > 0;) {
      if (place_ == epoch_steps_) start_epoch();
      shuffle();
      const Index burst = std::min(left, epoch_steps_ - place_);
      clock.position = place_ * batch_.cols;
      clock.step = age_;
      clock.bound_total = 0;
      backend_.upload(clock_.data, &clock, sizeof clock);
      for (Index i = 0; i < burst; ++i, ++place_) step_();
      total += backend_.to_host(&clock_.data->bound_total, 1)[0];
      age_ += burst;
      left -= burst;
    }
    total = shard_.leaders(total);
    if (std::isfinite(total)) {
      backend_.copy(saved_globals_.row_range(1, 1), saved_globals_.row_range(0, 1));
      bound_.refresh();
      keep_workers_alike();
    } else {
      restart({});
    }
    return shard_.leaders(total / static_cast<double>(steps) +
                          bound_.observations().log_jacobian());
  }

  void visit_state(StateVisitor& state) {
    state.numbers("svi", epoch_, place_, age_);
    state.flat("point", layout_, globals_.data);
    state.shared("last_good_globals", saved_globals_.row_range(0, 1));
    state.shared("adam_moments", moments_);
    bound_.visit_state(state);
  }

 private:
  bool streamed() const { return bound_.observations().streamed(); }

  void start_epoch() {
    ++epoch_;
    place_ = 0;
  }

  void shuffle() {
    if (std::exchange(shuffled_epoch_, epoch_) == epoch_) return;
    backend_.shuffle(order_.data, layout_.rows, seed_ * 0x9e3779b97f4a7c15 + epoch_);
  }

  void keep_workers_alike() {
    FollowLeader follow(backend_, shard_);
    visit_state(follow);
  }

  void restart(std::optional<RowSet> sample) {
    backend_.copy(saved_globals_.row_range(0, 1), globals_);
    backend_.fill(moments_, 0);
    age_ = 0;
    start_epoch();
    shuffle();
    const Index count = std::min(layout_.rows, 8 * batch_.cols);
    bound_.set_parameters(globals_.data);
    bound_.start_svi(sample.value_or(RowSet{layout_.rows - count, count, order_.data}));
    keep_workers_alike();
  }

  RowSet select_batch() {
    const Index last_start = layout_.rows - batch_.cols;
    // The host fetches streamed rows, so it cannot wait for the device to choose them.
    if (streamed()) return {std::min(place_ * batch_.cols, last_start), batch_.cols, order_.data};
    backend_.apply(1, batch_.cols, SelectBatch{clock_.data, order_.data, last_start, batch_.data});
    return {0, batch_.cols, batch_.data};
  }

  void take_step() {
    const Scratch estimate(backend_, 1, 1);
    const Scratch gradient(backend_, 1, globals_.cols);
    bound_.set_parameters(globals_.data);
    bound_.svi_pass(select_batch(), clock_.data, globals_.data, gradient.data);
    bound_.evaluate(estimate.data);
    bound_.noise_gradient(gradient.data);
    bound_.update_posterior(clock_.data);
    backend_.apply(1, steps_noise_ ? layout_.first_noise() : globals_.cols,
                   AdamStep{clock_.data, rates_.data, gradient.data, moments_.row(0),
                            moments_.row(1), globals_.data});
    if (steps_noise_) {
      backend_.apply(layout_.noise_count, layout_.columns / layout_.noise_count,
                     NoiseStep{{},
                               clock_.data,
                               gradient.data + layout_.first_noise(),
                               bound_.counts(),
                               globals_.data + layout_.first_noise()});
    }
    backend_.apply(1, 1, AdvanceClock{clock_.data, batch_.cols, estimate.data});
  }

  Bound& bound_;
  Backend& backend_;
  const Shard& shard_;
  ParameterLayout layout_;
  View globals_;  // The start of the flat vector.
  ConstView rates_;
  bool steps_noise_;  // Whether the noise takes steps of its own, and not Adam's.
  std::uint64_t seed_;
  Index epoch_steps_;
  Buffer<Index> order_;
  Buffer<Index> batch_;
  Buffer<SviClock> clock_;
  Buffer<> moments_;
  Buffer<> saved_globals_;  // The last known to be good, and those that the current run began with.
  std::function<void()> step_;
  Index epoch_ = -1;
  Index place_ = 0;            // Steps into the epoch.
  Index age_ = 0;              // Steps since the last restart.
  Index shuffled_epoch_ = -1;  // The one whose order is in order_.
};

}  // namespace

TrainingOutcome train_svi(Bound& bound, View parameters, ConstView rates, Monitor& monitor,
                          std::optional<RowSet> pilot_rows) {
  const DataSurvey& survey = bound.observations().survey();
  SviSchedule schedule(monitor.options, survey.shard.all_rows(), survey.entries,
                       pilot_rows.has_value());
  Stepper stepper(bound, parameters, rates, schedule.batch_size(), monitor.options, pilot_rows);
  int setbacks = 0;
  const auto stop = [&](StopReason reason) {
    return TrainingOutcome{reason, schedule.step(), schedule.step()};
  };
  const VisitState state = [&](StateVisitor& visitor) {
    visitor.numbers("setbacks", setbacks);
    schedule.visit_state(visitor);
    stepper.visit_state(visitor);
  };
  monitor.resume(survey.shard, state);
  while (!monitor.cancelled()) {
    if (schedule.next_group() <= 0)
      return stop(schedule.converged() ? StopReason::converged : StopReason::step_limit);
    const double elbo = stepper.run(schedule.next_group(), schedule.rates());
    schedule.advance(elbo);
    if (std::isfinite(elbo)) {
      monitor.report(schedule.step(), schedule.last_step(), elbo, survey.shard, state);
    } else if (++setbacks == kMaxSetbacks) {
      return stop(StopReason::no_further_progress);
    }
  }
  return stop(StopReason::cancelled);
}

}  // namespace gplvm
