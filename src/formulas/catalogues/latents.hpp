#pragma once

#include <variant>

#include "formulas/embedding.hpp"
#include "formulas/encoder.hpp"
#include "formulas/latents.hpp"
#include "formulas/newton.hpp"

namespace gplvm {

struct LatentFormulas {
  using List = std::variant<
      // latents.hpp
      ReadLatents, FactorPrecisions, VariancesOfFactors, PriorTerms, LatentGradient, DrawNormals,
      SampleLatents,
      // newton.hpp
      ScaleColumnsByRoot, SlopeMap, RowCurvatures, Psi1Slopes, EntryCurvatures<false>,
      EntryCurvatures<true>, AddSlopeVariance, AddPriorToSystems, SolveRows, StepLimits,
      MoveLatents, MovePrecisions, SpreadsOfCurvatures,
      // encoder.hpp
      Activate, ActivateVjp, LatentsOfOutputs, OutputGradients,
      // embedding.hpp
      SumOverColumns, BestCandidates, ChooseStarts, JudgeTrials, SettleTrials>;
  List chosen;
};

inline LatentFormulas catalogued(const LatentFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
