// The named operations that every back end provides. A back end knows nothing of models.
//
// Header-only, because the CUDA module implements it without linking to the main library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "backend/fused_kernels.hpp"
#include "backend/memory.hpp"
#include "backend/sparse_kernels.hpp"
#include "backend/value_alarms.hpp"
#include "formulas/catalogue.hpp"
#include "formulas/catalogues/operations.hpp"

namespace gplvm {

struct Operand {
  ConstView view;
  bool transposed = false;

  Operand(ConstView matrix) : view(matrix) {}  // NOLINT(google-explicit-constructor)
  Operand(View matrix) : view(matrix) {}       // NOLINT(google-explicit-constructor)
  Index rows() const { return transposed ? view.cols : view.rows; }
  Index cols() const { return transposed ? view.rows : view.cols; }
};

inline Operand transposed(Operand operand) {
  operand.transposed = !operand.transposed;
  return operand;
}

/// Work that a back end may skip.
enum class Shortcut {
  none,
  left_is_lower,  ///< The left operand has zeros above its diagonal.
  left_is_upper,
  lower_result,  ///< The result's upper triangle may end up holding anything.
};

enum class Write { replace, add };

/// factor * left * right
struct Product {
  Operand left;
  Operand right;
  View out;
  Write write = Write::replace;
  Shortcut shortcut = Shortcut::none;
  double factor = 1;
  Index stair_height = 1;  ///< For left_is_upper: how many rows share each step of the diagonal.
};

/// Work is queued in order and may not be done on return, apart from copies, eigen and shuffle.
class Backend : public Memory {
 public:
  using Memory::Memory;
  virtual std::string description() const = 0;
  virtual void synchronize() = 0;
  /// Gives a function that waits for the work that is queued now, and not for any that follows.
  virtual std::function<void()> milestone() = 0;

  /// How many rows to take at once when each needs `width` values of workspace per array.
  /// A multiple of kRowPadding.
  virtual Index chunk_rows(Index width) const = 0;

  /// A strand takes a stretch of rows through many operations alone. On a CPU that spares the
  /// threads from meeting, and from passing data between caches, after each of them.
  /// This says how many to use, if each needs sums of its own with `private_values` values.
  virtual Index strands_for(Index /*rows*/, Index /*private_values*/) const { return 1; }
  /// Calls work(strand) for each, perhaps at once.
  virtual void run_strands(Index /*count*/, const std::function<void(Index)>& work) { work(0); }

  /// Runs a formula over rows x cols; see formulas/common.hpp. Its catalogue must be included.
  template <class F>
  void apply(Index rows, Index cols, const F& formula) {
    const auto entry = catalogued(formula);
    run(rows, cols, &entry);
  }
  virtual void run(Index rows, Index cols, AnyFormula formula) = 0;
  virtual void run(const FeatureKernel& kernel) = 0;
  virtual void run(const PairKernel& kernel) = 0;
  virtual void run(const SparseKernel& kernel) = 0;

  virtual void multiply(const Product& product) = 0;
  /// Replaces a symmetric matrix, of which the lower triangle is read, by its Cholesky factor with
  /// zeros above the diagonal. Failure fills it with NaN, which reaches the caller without a wait.
  virtual void cholesky(View matrix) = 0;
  /// Reads only the lower triangle, and writes zeros above the diagonal.
  virtual void invert_lower(ConstView factor, View inverse) = 0;
  /// Inverts positive definite matrices that stand side by side, M x (count M). At least each lower
  /// triangle is written. One that fails gets NaN as its log determinant.
  virtual void invert_each(View matrices, double* log_determinants) = 0;
  /// Replaces a symmetric matrix by its eigenvectors, as rows, with ascending eigenvalues. Failure
  /// gives NaN. It waits, so it cannot be part of a recorded step.
  virtual void eigen(View matrix, double* eigenvalues) = 0;

  /// Writes the EpochOrder of formulas/permutation.hpp.
  virtual void shuffle(Index* order, Index count, std::uint64_t seed) = 0;

  /// Gives a function that does what `step` does, possibly by replaying a recording. So `step` must
  /// queue the same work on the same addresses each time, and never wait for it.
  virtual std::function<void()> repeatable(std::function<void()> step) = 0;

  template <class T>
  void fill(MatrixView<T> out, std::type_identity_t<T> value) {
    apply(out.rows, out.cols, Fill<T>{out, value});
  }
  template <class From, class To>
  void copy(MatrixView<From> in, MatrixView<To> out, Part part = Part::all,
            std::remove_const_t<From> factor = 1) {
    apply(out.rows, out.cols, Copy<std::remove_const_t<From>, To>{in, out, part, factor});
  }

  ValueAlarms alarms;
};

}  // namespace gplvm
