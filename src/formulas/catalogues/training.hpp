#pragma once

#include <variant>

#include "formulas/neighbours.hpp"
#include "formulas/optimizers.hpp"
#include "formulas/peak.hpp"
#include "formulas/zero_filled.hpp"

namespace gplvm {

struct TrainingFormulas {
  using List = std::variant<
      // neighbours.hpp
      NearestAnchors, ScatterRows,
      // optimizers.hpp
      AddWeightedRows, WeightedSquares, SelectBatch, AdvanceClock, AverageStatistics, AdamStep,
      NoiseStep, LatentPreconditioner, ClipSteps, LimitVarianceSteps, InducingPreconditioner,
      // peak.hpp
      MultiplyAddChains<float>, MultiplyAddChains<double>,
      // zero_filled.hpp
      SpreadEntries>;
  List chosen;
};

inline TrainingFormulas catalogued(const TrainingFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
