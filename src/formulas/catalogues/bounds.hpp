#pragma once

#include <variant>

#include "formulas/bound.hpp"
#include "formulas/embedding.hpp"
#include "formulas/masked_bound.hpp"
#include "formulas/newton.hpp"
#include "formulas/sampled_bound.hpp"

namespace gplvm {

struct BoundFormulas {
  using List = std::variant<
      // bound.hpp
      ConstrainHyperparameters, UnconstrainGradient, PosteriorPrecision, ShrinkProjection,
      InducingDivergence, ExpectedErrors, TotalBound, NoiseGradient,
      // newton.hpp
      ScaleColumnsByRoot, SlopeMap, RowCurvatures, MeanGradients, SolveRows, MoveLatents,
      Psi1Slopes, EntryCurvatures<false>, EntryCurvatures<true>, RaiseToTrueCurvature,
      AddSlopeVariance,
      // masked_bound.hpp
      ColumnsOfGroups, GroupsOfEntries, ColumnDivergence, MaskedErrors, MaskedGradientOfA,
      // sampled_bound.hpp
      MirroredSamples, OnDense<SampleResiduals>, OnSparse<SampleResiduals>, PrepareColumns,
      SampledErrors, MeanDirections, MoveColumnMeans,
      // embedding.hpp
      ChooseStarts, JudgeTrials, SettleTrials>;
  List chosen;
};

inline BoundFormulas catalogued(const BoundFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
