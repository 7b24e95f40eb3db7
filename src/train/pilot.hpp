// The start of SVI on a large table. A row is visited too seldom there for the latents and the
// globals to settle together, so they do that on a sample first. Every other row then takes the
// latent of a sampled row that started near it.
#pragma once

#include <vector>

#include "train/problem.hpp"

namespace gplvm {

class Pilot {
 public:
  /// The number of rows to sample, over all workers; 0 if a pilot fit would not help.
  static Index size_for(const DataSurvey& survey, const RowFacts& facts, const FitOptions& options,
                        const Plan& plan);
  static Plan plan_for(Plan plan);

  /// Chooses the sample, which does not depend on how the rows are dealt out to workers.
  Pilot(const Observations& observations, Index size, std::uint64_t seed);

  /// Fits the sample from `start`, and moves the parameters of `whole` from there to the result.
  void fit(const Data& data, Model& start, const Plan& plan, Monitor& monitor,
           Problem& whole) const;

  /// This worker's part of the sample.
  RowSet rows() const { return {0, list_.cols, list_.data}; }

 private:
  void hand_on(const Problem& sample, const Shard& sample_shard, const Model& sample_start,
               Problem& whole) const;

  const Observations& observations_;
  std::vector<Index> rows_;
  Buffer<Index> list_;
};

}  // namespace gplvm
