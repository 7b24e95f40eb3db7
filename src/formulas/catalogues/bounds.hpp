#pragma once

#include <variant>

#include "formulas/affine.hpp"
#include "formulas/bound.hpp"
#include "formulas/masked_bound.hpp"
#include "formulas/sampled_bound.hpp"

namespace gplvm {

struct BoundFormulas {
  using List = std::variant<
      // affine.hpp
      GatherParameters, GatherParametersVjp, AffineFeatures, FindAffineRows, AffineChainRule,
      AffineFeaturesVjp,
      // bound.hpp
      ConstrainHyperparameters, UnconstrainGradient, PosteriorPrecision, ShrinkProjection,
      InducingDivergence, ExpectedErrors, GaussianColumnTerms, TotalBound, NoiseGradient,
      // masked_bound.hpp
      ColumnsOfGroups, GroupsOfEntries, ColumnDivergence, MaskedErrors, MaskedGradientOfA,
      // sampled_bound.hpp
      OnDense<SampleResiduals>, OnSparse<SampleResiduals>, PrepareColumns, SampledErrors,
      MeanDirections, MoveColumnMeans, OnDense<StepPowers>, OnSparse<StepPowers>>;
  List chosen;
};

inline BoundFormulas catalogued(const BoundFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
