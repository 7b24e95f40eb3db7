#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gplvm/export.hpp"
#include "gplvm/matrix.hpp"

namespace gplvm {

/// A covariance function with its parameters, all of which are positive; see docs/kernels.md.
struct GPLVM_API Kernel {
  /// A sum of products, such as "rbf(1-3) * periodic(4) + linear + bias + white". Dimensions count
  /// from 1; left out, a factor acts on all of them.
  std::string form = "rbf";
  std::vector<double> lengthscale;  ///< Factor by factor, one per dimension that it acts on.
  std::vector<double> variance;     ///< One per term.
  /// Factor by factor: a period per dimension of a periodic one, and the alpha of an rq.
  std::vector<double> shape;

  /// Starting values for outputs of unit variance. Each factor varies over the given distance
  /// along each dimension.
  static Kernel with_defaults(std::string_view form,
                              std::span<const double> lengthscale_of_dimension);
  /// Per input dimension: 1 / lengthscale for a lone factor. In general it is the root of a sum of
  /// such squares, each weighted by its term's share of the variance.
  std::vector<double> relevance(Index dims) const;
  /// Throws InvalidArgument unless the form and the parameters suit inputs of this width.
  void validate(Index dims) const;

  bool operator==(const Kernel&) const = default;
};

}  // namespace gplvm
