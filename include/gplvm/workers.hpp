#pragma once

#include <functional>
#include <span>

namespace gplvm {

/// Joins processes or threads that each hold some of the rows. The table is their rows in order of
/// rank. All make the same call with the same options, and each gives only its own rows.
///
/// A worker whose call throws leaves the others waiting in `sum`. The caller must then end them,
/// for instance by making their `sum` throw.
struct Workers {
  int rank = 0;
  int count = 1;
  /// Replaces host values by their sums over the workers, with the same bits in each:
  /// MPI_Allreduce. Left empty, there is one worker.
  std::function<void(std::span<double>)> sum;
};

}  // namespace gplvm
