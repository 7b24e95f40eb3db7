#pragma once

#include "gplvm/matrix.hpp"
#include "gplvm/model.hpp"

namespace gplvm::reference {

enum class Whitening {
  each_row,  ///< Costs N M^3, but L^-1 does not magnify the rounding errors of a long sum.
  after_sum  ///< The plain form.
};

/// The collapsed bound in total nats and the data's own units. NaN and weight zero mean missing,
/// and empty weights are all 1. T is double or long double.
template <class T = long double>
double collapsed_bound(const Model& model, const Matrix& data, const Matrix& weights = {},
                       Whitening whitening = Whitening::each_row);

}  // namespace gplvm::reference
