#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "backend/backend.hpp"
#include "model/shard.hpp"
#include "model/state.hpp"

namespace gplvm {

/// A function to maximise. Every vector is in the back end's memory.
struct Objective {
  /// Gives the value, or anything that is not finite where there is none.
  std::function<double(const double* point, double* gradient)> evaluate;
  /// Writes a guess at the inverse of the curvature's diagonal. Zero holds a parameter still.
  std::function<void(const double* point, const double* gradient, double* diagonal)> precondition;
  /// With several workers, all hold the first `shared_count` values alike, and each holds its own
  /// part of the rest. `evaluate` must give all of them the same value.
  Shard shard = {};
  Index shared_count = 0;
  /// If given, may amend the direction after each `precondition`; in it a whole step has length
  /// one.
  std::function<void(const double* gradient, double* direction)> limit = {};
};

/// Preconditioned L-BFGS with a Wolfe line search. The vectors stay on the device; the host sees
/// only their inner products.
class Lbfgs {
 public:
  /// `point` is moved in place, and always holds the last point accepted.
  Lbfgs(Backend& backend, View point, Objective objective);

  /// How many vectors it keeps for a point of this size, the point included.
  static Index vector_count(Index size);

  /// False when not even the preconditioned gradient leads uphill.
  bool step();
  /// Call after a change of the preconditioner's kind.
  void forget_history() { order_.clear(); }

  /// `layout` is that of the point.
  void visit_state(StateVisitor& state, const ParameterLayout& layout);

  double value() const { return value_; }
  Index evaluations() const { return evaluations_; }

 private:
  void find_direction();
  bool search_line();
  void accept(double length, double value, double curvature);
  std::vector<double> sum_over_workers(ConstView values);
  double dot(ConstView x, ConstView y);
  std::vector<double> dots_with(ConstView history, ConstView vector);

  Backend& backend_;
  Objective objective_;
  Index first_counted_;  // In inner products, to which the shared values must add only once.
  Index all_size_;
  View point_;
  Buffer<> gradient_;
  Buffer<> trial_point_;
  Buffer<> trial_gradient_;
  Buffer<> direction_;
  Buffer<> diagonal_;
  Buffer<> moves_;    // s, one per slot
  Buffer<> changes_;  // y: the fall of the gradient over each move

  std::deque<Index> order_;  // The slots in use, oldest first.
  Matrix move_dot_change_;   // s_i . y_j, for i no newer than j
  std::vector<double> move_dot_gradient_;
  double value_;
  Index evaluations_ = 1;
};

}  // namespace gplvm
