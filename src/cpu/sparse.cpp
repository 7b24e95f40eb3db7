// Sparse products. Each entry moves one contiguous line, so these run at the speed of memory.
#include "cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sparse.cpp"
#include <hwy/foreach_target.h>

#include "cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gplvm::cpu::HWY_NAMESPACE {
namespace {

void add_multiple(double factor, const double* from, double* to, Index count) {
#pragma omp simd
  for (Index k = 0; k < count; ++k) to[k] += factor * from[k];
}

double dot(const double* x, const double* y, Index count) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (Index k = 0; k < count; ++k) total += x[k] * y[k];
  return total;
}

/// Calls visit(row, entry, column) for every entry in range. Threads share out the columns if
/// `by_column` is set, and otherwise the rows.
template <class Call, class Visit>
void for_each_entry(const Team& team, const Call& call, ConstView columns, bool by_column,
                    Visit visit) {
  const SparseRows pattern = call.pattern;
  Index entries = 0;
  for (Index i = 0; i < pattern.rows.count; ++i) entries += pattern.end(i) - pattern.begin(i);
  const Index parts = team.parts_for(entries, entries * columns.cols / 2);
  team.run(parts, [&](Index part) HWY_ATTR {
    for (Index i = by_column ? 0 : part; i < pattern.rows.count; i += by_column ? 1 : parts) {
      for (Index e = pattern.begin(i); e < pattern.end(i); ++e) {
        const Index d = pattern.columns[e] - call.first_column;
        if (d >= 0 && d < columns.rows && (!by_column || d % parts == part)) visit(i, e, d);
      }
    }
  });
}

void run(const Team& team, const SparseToColumns& call) {
  for_each_entry(team, call, call.out, true, [&](Index i, Index e, Index d) HWY_ATTR {
    add_multiple(call.values[e], call.rows.row(i), call.out.row(d), call.out.cols);
  });
}

void run(const Team& team, const SparseToRows& call) {
  for (Index i = 0; i < call.out.rows; ++i) std::fill_n(call.out.row(i), call.out.cols, 0.0);
  for_each_entry(team, call, call.columns, false, [&](Index i, Index e, Index d) HWY_ATTR {
    add_multiple(call.values[e], call.columns.row(d), call.out.row(i), call.out.cols);
  });
}

void run(const Team& team, const SparseToEntries& call) {
  for_each_entry(team, call, call.columns, false, [&](Index i, Index e, Index d) HWY_ATTR {
    call.out[e] =
        dot(call.rows.row(i), call.columns.row(d), call.rows.cols) + (call.add ? call.out[e] : 0);
  });
}

}  // namespace

void run_sparse_kernel(const Team& team, const SparseKernel& kernel) {
  std::visit([&](const auto& call) HWY_ATTR { run(team, call); }, kernel);
}

const char* instruction_set() { return hwy::TargetName(HWY_TARGET); }

}  // namespace gplvm::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gplvm::cpu {

HWY_EXPORT(run_sparse_kernel);

void run_sparse_kernel(const Team& team, const SparseKernel& kernel) {
  HWY_DYNAMIC_DISPATCH(run_sparse_kernel)(team, kernel);
}

HWY_EXPORT(instruction_set);

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(instruction_set)(); }

}  // namespace gplvm::cpu
#endif
