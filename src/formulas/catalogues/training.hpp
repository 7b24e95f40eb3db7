#pragma once

#include <variant>

#include "formulas/optimizers.hpp"
#include "formulas/zero_filled.hpp"

namespace gplvm {

struct TrainingFormulas {
  using List = std::variant<
      // optimizers.hpp
      AddWeightedRows, WeightedSquares, SelectBatch, AdvanceClock, AverageStatistics, AdamStep,
      NoiseStep, LatentPreconditioner, InducingPreconditioner,
      // zero_filled.hpp
      SpreadEntries>;
  List chosen;
};

inline TrainingFormulas catalogued(const TrainingFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
