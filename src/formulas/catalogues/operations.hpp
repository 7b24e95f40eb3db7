#pragma once

#include <variant>

#include "formulas/entries.hpp"
#include "formulas/matrix.hpp"
#include "formulas/packed.hpp"
#include "formulas/rbf.hpp"
#include "formulas/row_psi2.hpp"
#include "formulas/rows.hpp"

namespace gplvm {

struct OperationFormulas {
  using List = std::variant<
      // matrix.hpp
      Fill<float>, Fill<double>, Copy<float, float>, Copy<double, float>, Copy<double, double>,
      Transpose, GatherRows, Combine, ScaleColumns, AddToDiagonal, AddTotal<float>,
      AddTotal<double>, RowDots, AddColumnDots, ScaleRows, MultiplyElements, FlagOutside<float>,
      FlagOutside<double>,
      // row_psi2.hpp
      SquaredDifferences, FinishRowPsi2, PackRowCotangents,
      // rbf.hpp
      RbfPrecisions<float>, RbfPrecisions<double>, RbfAmplitudes<float>, RbfAmplitudes<double>,
      RbfChainRule<float>, RbfRowGradients<float>, RbfRowGradients<double>, RbfChainRule<double>,
      RbfAmplitudeChainRule<float>, RbfAmplitudeChainRule<double>,
      // rows.hpp
      ReadObservations<double>, ReadObservations<float>, ReadObservations<std::uint8_t>,
      // entries.hpp
      OnDense<WeighEntries>, OnSparse<WeighEntries>, OnDense<HideUnweighted>,
      OnSparse<HideUnweighted>, OnDense<ShrinkDoubtful>, OnSparse<ShrinkDoubtful>,
      OnDense<FinishVariance>, OnSparse<FinishVariance>, OnDense<SubtractRowOffsets>,
      GaussianExpectedLogLikelihood, ReadMaskedObservations<double>, ReadMaskedObservations<float>,
      ReadMaskedObservations<std::uint8_t>,
      // packed.hpp
      ListPairs, FinishRowTerms, AddPointTerms, RowTermGradients, CollectPairGradients,
      InducingFromSquares, Unpack, TransposeEach, PackLower, SecondMomentCoefficients,
      PackedTimesVector, CountOffDiagonalsTwice, PackDiagonals>;
  List chosen;
};

inline OperationFormulas catalogued(const OperationFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
