// Every formula that a back end can run. Listing one here compiles it for the CPU and for CUDA.
#pragma once

#include <cstdint>
#include <variant>

#include "formulas/bound.hpp"
#include "formulas/embedding.hpp"
#include "formulas/entries.hpp"
#include "formulas/masked_bound.hpp"
#include "formulas/matrix.hpp"
#include "formulas/newton.hpp"
#include "formulas/optimizers.hpp"
#include "formulas/packed.hpp"
#include "formulas/rbf.hpp"
#include "formulas/rows.hpp"
#include "formulas/sampled_bound.hpp"

namespace gplvm {

using Formula = std::variant<
    // matrix.hpp
    Fill<float>, Fill<double>, Copy<float, float>, Copy<double, float>, Copy<double, double>,
    Transpose, GatherRows, Combine, ScaleColumns, AddToDiagonal, AddTotal<float>, AddTotal<double>,
    RowDots, AddColumnSquares,
    // rbf.hpp
    RbfPrecisions<float>, RbfPrecisions<double>, RbfAmplitudes<float>, RbfAmplitudes<double>,
    RbfChainRule<float>, RbfChainRule<double>, RbfAmplitudeChainRule<float>,
    RbfAmplitudeChainRule<double>,
    // rows.hpp
    ReadObservations<double>, ReadObservations<float>, ReadObservations<std::uint8_t>, ReadLatents,
    LatentGradient,
    // bound.hpp
    ConstrainHyperparameters, UnconstrainGradient, PosteriorPrecision, ShrinkProjection, ScaleRows,
    InducingDivergence, ExpectedErrors, TotalBound, NoiseGradient,
    // optimizers.hpp
    AddWeightedRows, WeightedSquares, SelectBatch, AdvanceClock, AverageStatistics, AdamStep,
    NoiseStep, LatentPreconditioner, InducingPreconditioner,
    // newton.hpp
    ScaleColumnsByRoot, SlopeMap, RowCurvatures, MeanGradients, SolveRows, MoveLatents, Psi1Slopes,
    EntryCurvatures<false>, EntryCurvatures<true>, RaiseToTrueCurvature, AddSlopeVariance,
    // entries.hpp
    OnDense<WeighEntries>, OnSparse<WeighEntries>, OnDense<HideUnweighted>,
    OnSparse<HideUnweighted>, OnDense<ShrinkDoubtful>, OnSparse<ShrinkDoubtful>, FinishVariance,
    GaussianExpectedLogLikelihood, ReadMaskedObservations<double>, ReadMaskedObservations<float>,
    ReadMaskedObservations<std::uint8_t>,
    // packed.hpp
    ListPairs, FinishRowTerms, RowTermGradients, CollectPairGradients, InducingFromSquares, Unpack,
    TransposeEach, PackLower, SecondMomentCoefficients, PackedTimesVector, CountOffDiagonalsTwice,
    PackDiagonals,
    // masked_bound.hpp
    ColumnsOfGroups, GroupsOfEntries, ColumnDivergence, MaskedErrors, MaskedGradientOfA,
    // sampled_bound.hpp
    MirroredSamples, OnDense<SampleResiduals>, OnSparse<SampleResiduals>, PrepareColumns,
    MultiplyElements, SampledErrors, MeanDirections, MoveColumnMeans,
    // embedding.hpp
    ChooseStarts, JudgeTrials, SettleTrials>;

}  // namespace gplvm
