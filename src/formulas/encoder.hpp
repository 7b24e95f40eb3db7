// The element-wise parts of the encoder. Its arrays are feature-major, and its outputs are Q means
// and then a packed factor with the logarithms on its diagonal, all in the prior's units.
#pragma once

#include "formulas/latents.hpp"

namespace gplvm {

/// units x rows, in place: x / sqrt(1 + x^2), a cheap relative of tanh.
struct Activate {
  const double* bias;
  View values;

  Index cost() const { return 4; }
  GPLVM_FORMULA void operator()(Index j, Index n) const {
    const double x = values(j, n) + bias[j];
    values(j, n) = x / sqrt(1 + x * x);
  }
};

/// units x rows. Carries the gradient back through Activate, and adds up the biases'.
struct ActivateVjp : RowSum {
  ConstView values;  ///< Left out for the outputs, which are linear.
  View gradient;
  double* d_bias;

  Index cost() const { return 3; }
  GPLVM_FORMULA double term(Index j, Index n) const {
    const double room = values.given() ? at_least(1 - values(j, n) * values(j, n), 0.0) : 1;
    return gradient(j, n) *= room * sqrt(room);
  }
  GPLVM_FORMULA void store(Index j, double total) const { d_bias[j] += total; }
};

/// Q x rows: dimension q's mean, and its column of the factor.
struct LatentsOfOutputs {
  ConstView outputs;
  const double* bias;
  LatentPrior prior;
  RowSet rows;
  Index dims;
  View mean;
  View factor;

  Index cost() const { return 24 + dims; }
  GPLVM_FORMULA void operator()(Index q, Index i) const {
    const double deviation = prior.deviation(rows[i], q);
    mean(i, q) = prior.centre(rows[i], q) + deviation * (outputs(q, i) + bias[q]);
    // Relative to its diagonal, a column keeps its shape as the posterior narrows.
    const Index diagonal = packed_size(q) + q;
    const double size = deviation * exp(outputs(dims + diagonal, i) + bias[dims + diagonal]);
    factor(i, diagonal) = size;
    for (Index j = q + 1; j < dims; ++j) {
      const Index p = packed_size(j) + q;
      factor(i, p) = size * (outputs(dims + p, i) + bias[dims + p]);
    }
  }
};

/// Q x rows. The bound's gradient by the outputs, from the data term's by two mirrored samples.
struct OutputGradients {
  ConstView d_above;
  ConstView d_below;
  ConstView normals;
  ConstView factor;
  ConstView pull;
  ConstView precision;
  LatentPrior prior;
  RowSet rows;
  View out;

  Index cost() const { return 4 * pull.cols; }
  GPLVM_FORMULA void operator()(Index q, Index i) const {
    const Index dims = pull.cols;
    out(q, i) = (d_above(i, q) + d_below(i, q) - pull(i, q)) * prior.deviation(rows[i], q);
    const Index diagonal = packed_size(q) + q;
    double by_size = 1;  // The entropy's.
    for (Index j = q; j < dims; ++j) {
      const Index p = packed_size(j) + q;
      const double by_factor =
          (d_above(i, q) - d_below(i, q)) * normals(i, j) - precision(i, q) * factor(i, p);
      by_size += by_factor * factor(i, p);
      out(dims + p, i) = by_factor * factor(i, diagonal);
    }
    out(dims + diagonal, i) = by_size;
  }
};

}  // namespace gplvm
