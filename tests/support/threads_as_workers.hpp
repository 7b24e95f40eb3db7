#pragma once

#include <barrier>
#include <thread>
#include <vector>

#include "gplvm/matrix.hpp"
#include "gplvm/workers.hpp"

namespace gplvm::testing {

/// Runs work(workers, first row, rows) in one thread for each of the shards' sizes.
template <class Work>
void run_workers(const std::vector<Index>& sizes, Work work) {
  const int count = static_cast<int>(sizes.size());
  std::barrier meeting(count);
  std::vector<std::vector<double>> offered(count);
  std::vector<std::jthread> threads;
  Index first = 0;
  for (int rank = 0; rank < count; first += sizes[rank++]) {
    const auto sum = [&, rank](std::span<double> values) {
      offered[rank].assign(values.begin(), values.end());
      meeting.arrive_and_wait();
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = offered[0].at(i);
        for (int other = 1; other < count; ++other) values[i] += offered[other].at(i);
      }
      meeting.arrive_and_wait();
    };
    threads.emplace_back(work, Workers{rank, count, sum}, first, sizes[rank]);
  }
}

}  // namespace gplvm::testing
