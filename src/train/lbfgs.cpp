#include "train/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "formulas/catalogues/training.hpp"

namespace gplvm {
namespace {

constexpr double kLongestStep = 100;  // Keeps the objective's limits meaningful.
constexpr int kMaxTrials = 25;
constexpr double kSufficientGain = 1e-4;
constexpr double kSufficientFlattening = 0.9;

Index history_for(Index size) {
  constexpr Index kValuesPerHistory = Index{1} << 26;
  return std::clamp<Index>(kValuesPerHistory / size, 5, kMaxHistory);
}

struct Trial {
  double length;
  double value;
  double slope;
};

/// The top of the parabola through what is known of two trials, kept well inside them.
double interpolate(const Trial& low, const Trial& high) {
  const double width = high.length - low.length;
  const double shortfall = low.value + low.slope * width - high.value;
  const double fraction = shortfall > 0 ? low.slope * width / (2 * shortfall) : 0;
  return low.length + width * std::clamp(fraction, 0.1, 0.6);
}

/// Where a slope that has hardly flattened would have halved, within reason.
double extrapolate(const Trial& start, const Trial& low) {
  const double flattening = 1 - low.slope / start.slope;
  return std::min(kLongestStep,
                  low.length * (flattening > 0 ? std::clamp(0.5 / flattening, 3.0, 30.0) : 3));
}

}  // namespace

Index Lbfgs::vector_count(Index size) { return 6 + 2 * history_for(size); }

Lbfgs::Lbfgs(Backend& backend, View point, Objective objective)
    : backend_(backend),
      objective_(std::move(objective)),
      first_counted_(objective_.shard.leads() ? 0 : objective_.shared_count),
      all_size_(static_cast<Index>(
          objective_.shard.total(static_cast<double>(point.cols - first_counted_)))),
      point_(point),
      gradient_(backend, 1, point.cols),
      trial_point_(backend, 1, point.cols),
      trial_gradient_(backend, 1, point.cols),
      direction_(backend, 1, point.cols),
      diagonal_(backend, 1, point.cols),
      moves_(backend, history_for(all_size_), point.cols),
      changes_(backend, moves_.rows, point.cols),
      move_dot_change_(moves_.rows, moves_.rows),
      value_(objective_.evaluate(point.data, gradient_.data)) {}

void Lbfgs::visit_state(StateVisitor& state, const ParameterLayout& layout) {
  state.numbers("lbfgs", value_, evaluations_);
  state.list("order", order_);
  state.list("move_dot_gradient", move_dot_gradient_);
  state.on_host("move_dot_change", move_dot_change_.values);
  state.flat("point", layout, point_.data);
  state.flat("gradient", layout, gradient_.data);
  for (Index slot = 0; slot < std::min(std::ssize(order_), moves_.rows); ++slot) {
    state.flat("move", layout, moves_.row(slot));
    state.flat("change", layout, changes_.row(slot));
  }
}

std::vector<double> Lbfgs::sum_over_workers(ConstView values) {
  std::vector<double> sums = backend_.to_host(values.data, values.cols);
  objective_.shard.sum(sums);
  return sums;
}

std::vector<double> Lbfgs::dots_with(ConstView history, ConstView vector) {
  const Scratch dots(backend_, 1, history.rows);
  const ConstView counted = history.col_range(first_counted_, history.cols - first_counted_);
  const ConstView repeated{vector.data + first_counted_, counted.rows, counted.cols, 0};
  backend_.apply(counted.rows, counted.cols, RowDots{{}, counted, repeated, dots.data});
  return sum_over_workers(dots);
}

double Lbfgs::dot(ConstView x, ConstView y) { return dots_with(x, y)[0]; }

// The two-loop recursion, with each loop's inner products taken in one pass.
void Lbfgs::find_direction() {
  objective_.precondition(point_.data, gradient_.data, diagonal_.data);
  const Index used = std::ssize(order_);
  const Index size = point_.cols;
  const ConstView changes = changes_.row_range(0, used);
  AddWeightedRows first{{}, changes, gradient_.data, diagonal_.data, 1, direction_.data, {}};
  if (used == 0) return backend_.apply(0, size, first);

  const Index newest = order_.back();
  const Scratch squares(backend_, 1, 1);
  backend_.apply(
      1, size - first_counted_,
      WeightedSquares{
          {}, changes.row(newest) + first_counted_, diagonal_.data + first_counted_, squares.data});
  first.factor = move_dot_change_(newest, newest) / sum_over_workers(squares)[0];
  for (Index i = used - 1; i >= 0; --i) {
    const Index slot = order_[i];
    double along = move_dot_gradient_[slot];
    for (Index j = i + 1; j < used; ++j) {
      along += first.coefficients[order_[j]] * move_dot_change_(slot, order_[j]);
    }
    first.coefficients[slot] = -along / move_dot_change_(slot, slot);
  }
  backend_.apply(used, size, first);

  const std::vector<double> change_dot_direction = dots_with(changes, direction_);
  AddWeightedRows second{{}, moves_, direction_.data, nullptr, 1, direction_.data, {}};
  for (Index i = 0; i < used; ++i) {
    const Index slot = order_[i];
    double along = change_dot_direction[slot];
    for (Index j = 0; j < i; ++j) {
      along += second.coefficients[order_[j]] * move_dot_change_(order_[j], slot);
    }
    second.coefficients[slot] = -first.coefficients[slot] - along / move_dot_change_(slot, slot);
  }
  backend_.apply(used, size, second);
}

bool Lbfgs::search_line() {
  const Trial start{0, value_, dot(gradient_, direction_)};
  if (!(start.slope > 0)) return false;
  Trial low = start;
  Trial high{std::numeric_limits<double>::infinity(), 0, 0};
  // With no history the direction has no scale yet, so the first trial asks for a modest gain.
  double length =
      order_.empty() ? std::min(1.0, 0.1 * static_cast<double>(all_size_) / start.slope) : 1;

  for (int attempt = 1; attempt <= kMaxTrials; ++attempt) {
    backend_.apply(1, point_.cols, Combine{1, point_, length, direction_, trial_point_});
    const double value = objective_.evaluate(trial_point_.data, trial_gradient_.data);
    const Trial trial{length, value, dot(trial_gradient_, direction_)};
    ++evaluations_;

    if (!std::isfinite(value + trial.slope) ||
        value - start.value <= kSufficientGain * length * start.slope) {
      high = trial;
    } else if (trial.slope <= kSufficientFlattening * start.slope || attempt > kMaxTrials / 2 ||
               length >= kLongestStep) {
      accept(length, value, length * (start.slope - trial.slope));
      return true;
    } else {
      low = trial;
    }
    length = std::isinf(high.length) ? extrapolate(start, low) : interpolate(low, high);
  }
  return false;
}

void Lbfgs::accept(double length, double value, double curvature) {
  value_ = value;
  backend_.copy(trial_point_, point_);
  std::swap(gradient_, trial_gradient_);
  if (!(curvature > 0)) return forget_history();

  Index slot = std::ssize(order_);
  if (slot == moves_.rows) {
    slot = order_.front();
    order_.pop_front();
  }
  backend_.copy(direction_, moves_.row_range(slot, 1), Part::all, length);
  backend_.apply(1, point_.cols,
                 Combine{1, trial_gradient_, -1, gradient_, changes_.row_range(slot, 1)});
  const std::vector<double> before = std::exchange(
      move_dot_gradient_, dots_with(moves_.row_range(0, std::ssize(order_) + 1), gradient_));
  for (const Index older : order_) {
    move_dot_change_(older, slot) = before[older] - move_dot_gradient_[older];
  }
  move_dot_change_(slot, slot) = curvature;
  order_.push_back(slot);
}

bool Lbfgs::step() {
  find_direction();
  if (objective_.limit) objective_.limit(gradient_.data, direction_.data);
  if (search_line()) return true;
  if (order_.empty()) return false;
  forget_history();
  return step();
}

}  // namespace gplvm
