#include "train/monitor.hpp"

#include <utility>

#include "gplvm/io.hpp"
#include "io/file.hpp"

namespace gplvm {

void Monitor::keep_checkpoints(Fingerprint fingerprint, Memory& memory, const Shard& shard) {
  const CheckpointOptions& wanted = options.checkpoint;
  if (shard.leaders(wanted.path.empty() ? 0 : 1) == 0) return;
  file_.emplace(wanted.path, std::move(fingerprint), memory);
  if (shard.leads()) {
    check_writable(wanted.path);
    resuming_ = std::filesystem::exists(wanted.path);
    if (resuming_ && !wanted.resume) {
      io::fail(
          wanted.path,
          "holds the checkpoint of an earlier fit; resume from it, or delete it to start again");
    }
    if (resuming_) file_->verify();
  }
  resuming_ = shard.leaders(resuming_ ? 1 : 0) > 0;
  if (resuming_) {
    file_->load(shard, [&](StateVisitor& state) { state.numbers("pilot", saved_in_pilot_); });
  }
}

VisitState Monitor::with_own_state(const VisitState& state) {
  return [this, &state](StateVisitor& visitor) {
    visitor.numbers("pilot", pilot_);
    visitor.list("trace", trace);
    state(visitor);
  };
}

void Monitor::begin_pilot(Index step_limit) {
  pilot_ = true;
  pilot_steps_ = step_limit;
}

void Monitor::end_pilot() {
  pilot_ = false;
  trace.clear();
}

void Monitor::resume(const Shard& shard, const VisitState& state) {
  if (!std::exchange(resuming_, false)) return;
  file_->load(shard, with_own_state(state));
  resumed_ = true;
}

void Monitor::report(Index step, Index max_steps, double elbo, const Shard& shard,
                     const VisitState& state) {
  trace.push_back(elbo);
  const bool carry_on = !options.on_progress ||
                        options.on_progress({step, max_steps, elbo, stopwatch.seconds(), pilot_});
  const bool due = shard.leads() && since_saved_.seconds() >= options.checkpoint.seconds;
  double votes[] = {carry_on ? 0.0 : 1.0, due ? 1.0 : 0.0};
  shard.sum(votes);
  cancelled_ = votes[0] > 0;
  if (!file_ || !(cancelled_ || votes[1] > 0)) return;
  file_->save(shard, with_own_state(state));
  since_saved_ = {};
}

}  // namespace gplvm
