// Every formula that a back end can run. Listing one here compiles it for the CPU and for CUDA.
#pragma once

#include <cstdint>
#include <variant>

#include "formulas/bound.hpp"
#include "formulas/matrix.hpp"
#include "formulas/newton.hpp"
#include "formulas/optimizers.hpp"
#include "formulas/rbf.hpp"
#include "formulas/rows.hpp"

namespace gplvm {

using Formula = std::variant<
    // matrix.hpp
    Fill<float>, Fill<double>, Copy<float, float>, Copy<double, float>, Copy<double, double>,
    Combine, ScaleColumns, AddToDiagonal, AddTotal<float>, AddTotal<double>, RowDots,
    AddColumnSquares,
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
    ScaleColumnsByRoot, SlopeMap, RowCurvatures, MeanGradients, SolveRows, MoveLatents>;

}  // namespace gplvm
