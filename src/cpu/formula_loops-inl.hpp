// The loops that run the shared formulas, compiled per instruction set so that they vectorise.
// The including file names its `Catalogue` first.
#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/formula_loops-inl.hpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kColumnGrain = 16;

// Formulas are passed by value: a local copy cannot alias what it writes.

template <class F>
HWY_INLINE auto for_row(const F& formula, Index i) {
  if constexpr (requires { formula.for_row(i); }) {
    return formula.for_row(i);
  } else {
    return formula;
  }
}

template <class F>
void map_region(const F formula, Span rows, Span cols) {
  if constexpr (std::is_base_of_v<LaneMap, F>) {
    // The compiler's own vector type has every operator that double has.
    using Lanes [[gnu::vector_size(sizeof(double) * kLanes<double>), gnu::may_alias]] = double;
    // One vector of columns at a time, so that its lines stay in the first cache.
    for (Index j = cols.begin; j < cols.end; j += kLanes<double>) {
      for (Index i = rows.begin; i < rows.end; ++i) formula.template run<Lanes>(i, j);
    }
  } else {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto line = for_row(formula, i);
#pragma omp simd
      for (Index j = cols.begin; j < cols.end; ++j) line(i, j);
    }
  }
}

template <class F>
double sum_row(const F formula, Index i, Span cols) {
  const auto line = for_row(formula, i);
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (Index j = cols.begin; j < cols.end; ++j) total += line.term(i, j);
  return total;
}

template <class F>
void sum_columns(const F formula, Index rows, Span cols) {
  constexpr Index kWidth = 512;
  HWY_ALIGN double totals[kWidth];
  for (Index first = cols.begin; first < cols.end; first += kWidth) {
    const Index width = std::min(kWidth, cols.end - first);
    std::fill_n(totals, width, 0.0);
    for (Index i = 0; i < rows; ++i) {
#pragma omp simd
      for (Index j = 0; j < width; ++j) totals[j] += formula.term(i, first + j);
    }
#pragma omp simd
    for (Index j = 0; j < width; ++j) formula.store(first + j, totals[j]);
  }
}

template <class F>
void run(const Team& team, Index rows, Index cols, const F& formula) {
  // Cutting the longer side leaves each thread with the data rows that it had in the last kernel.
  const bool by_columns = cols > rows || std::is_base_of_v<ColumnSum, F>;
  const Index parts = team.parts_for(by_columns ? divide_up(cols, kColumnGrain) : rows,
                                     rows * cols * cost_of(formula) / 2);
  const auto rows_of = [&](Index part) {
    return by_columns ? Span{0, rows} : share(rows, part, parts);
  };
  const auto cols_of = [&](Index part) {
    return by_columns ? share(cols, part, parts, kColumnGrain) : Span{0, cols};
  };

  if constexpr (std::is_base_of_v<ColumnSum, F>) {
    team.run(parts, [&](Index part) HWY_ATTR { sum_columns(formula, rows, cols_of(part)); });
  } else if constexpr (std::is_base_of_v<RowSum, F>) {
    const Scratch totals(team.memory, by_columns ? parts : 1, rows);
    team.run(parts, [&](Index part) HWY_ATTR {
      const Span own = rows_of(part);
      for (Index i = own.begin; i < own.end; ++i) {
        totals(by_columns ? part : 0, i) = sum_row(formula, i, cols_of(part));
      }
    });
    for (Index i = 0; i < rows; ++i) {
      for (Index part = 1; part < totals.rows; ++part) totals(0, i) += totals(part, i);
      formula.store(i, totals(0, i));
    }
  } else {
    team.run(parts,
             [&](Index part) HWY_ATTR { map_region(formula, rows_of(part), cols_of(part)); });
  }
}

void run_entry(const Team& team, Index rows, Index cols, const Catalogue& entry) {
  std::visit([&](const auto& chosen) HWY_ATTR { run(team, rows, cols, chosen); }, entry.chosen);
}

}  // namespace
}  // namespace gplvm::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gplvm::cpu {

HWY_EXPORT(run_entry);

template <>
void apply_formula(const Team& team, Index rows, Index cols, const Catalogue& entry) {
  HWY_DYNAMIC_DISPATCH(run_entry)(team, rows, cols, entry);
}

}  // namespace gplvm::cpu
#endif
