// Each row's own Psi2, stored whole: h h^T * exp(-t), as in formulas/rbf.hpp.
#pragma once

#include "formulas/packed.hpp"

namespace gplvm {

/// M^2 x Q: (z_mq - z_kq)^2
struct SquaredDifferences {
  ConstView inducing;
  View out;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index pair, Index q) const {
    const double difference = inducing(pair / inducing.rows, q) - inducing(pair % inducing.rows, q);
    out(pair, q) = difference * difference;
  }
};

/// (rows M) x M. `out`, rows x M^2, holds -t beforehand.
struct FinishRowPsi2 {
  ConstView features;  ///< rows x M
  View out;

  struct Line {
    double own;
    const double* features;
    double* out;

    GPLVM_FORMULA void operator()(Index, Index k) const {
      out[k] = own * features[k] * plain_exp(out[k]);
    }
  };
  Index cost() const { return 4; }
  GPLVM_FORMULA Line for_row(Index i) const {
    const Index n = i / features.cols;
    const Index m = i % features.cols;
    return {features(n, m), features.row(n), out.row(n) + m * features.cols};
  }
  GPLVM_FORMULA void operator()(Index i, Index k) const { for_row(i)(i, k); }
};

/// P x rows. Without whitening a row's two terms add up to its Psi2, so both get its cotangent.
struct PackRowCotangents {
  PairIndices pairs;
  Index size;       ///< M
  ConstView d_out;  ///< rows x M^2
  View d_terms;     ///< 2 P x rows

  Index cost() const { return 8; }
  GPLVM_FORMULA void operator()(Index p, Index n) const {
    const Index m = pairs.first[p];
    const Index k = pairs.second[p];
    const double both = d_out(n, m * size + k) + d_out(n, k * size + m);
    d_terms(p, n) = d_terms(packed_size(size) + p, n) = m == k ? both / 2 : both;
  }
};

}  // namespace gplvm
