#include "reference/bound.hpp"

#include <cmath>
#include <cstddef>

#include "reference/formulas.hpp"
#include "reference/model_inputs.hpp"
#include "reference/table.hpp"

namespace gplvm::reference {
namespace {

/// KL(q(X) || N(0, I))
template <class T>
T latent_divergence(const Table<T>& mean, const Table<T>& variance) {
  T sum = 0;
  for (std::size_t i = 0; i < mean.values.size(); ++i) {
    const T s = variance.values[i];
    sum += (mean.values[i] * mean.values[i] + s - std::log(s) - 1) / 2;
  }
  return sum;
}

/// What is left of a column's bound beyond the likelihood under the prior, given its statistics.
template <class T>
T column_gain(const Table<T>& a, const Table<T>& b) {
  Table<T> precision = a;
  for (Index m = 0; m < a.rows; ++m) precision(m, m) += 1;
  const Table<T> factor = cholesky(precision);
  const Table<T> solved = solve_lower(factor, b);
  T bound = 0;
  for (Index m = 0; m < a.rows; ++m) {
    bound += (a(m, m) + solved(m) * solved(m)) / 2 - std::log(factor(m, m));
  }
  return bound;
}

}  // namespace

template <class T>
double collapsed_bound(const Model& model, const Matrix& data, const Matrix& weights,
                       Whitening whitening) {
  Named<T> in = model_inputs<T>(model);
  Table<T>& y = in["y"] = Table<T>::filled(data.rows, data.cols);
  Table<T>& precision = in["weights"] = y;
  T bound = -latent_divergence(in.at("mean"), in.at("variance"));
  for (Index n = 0; n < y.rows; ++n) {
    for (Index d = 0; d < y.cols; ++d) {
      const T weight = weights.values.empty() ? 1 : T{weights(n, d)} / model.typical_weight;
      if (weight == 0 || std::isnan(data(n, d))) continue;
      y(n, d) = (T(data(n, d)) - model.offset[d]) / model.scale[d];
      precision(n, d) = weight / noise_of(model, d);
      bound += expected_log_likelihood<T>(y(n, d), precision(n, d), 0, model.kernel.variance[0]) -
               std::log(T(model.scale[d]));
    }
  }

  const Named<T> sums = whitening == Whitening::each_row ? weighted_statistics(in) : Named<T>();
  for (Index d = 0; d < y.cols; ++d) {
    if (whitening == Whitening::each_row) {
      bound += column_gain(unpacked(sums.at("a"), d, model.inducing.rows),
                           transposed(row_of(sums.at("b"), d)));
    } else {
      const Named<T> column = statistics(with_column(in, d));
      bound += column_gain(column.at("a"), column.at("b"));
    }
  }
  return static_cast<double>(bound);
}

template double collapsed_bound<double>(const Model&, const Matrix&, const Matrix&, Whitening);
template double collapsed_bound<Real>(const Model&, const Matrix&, const Matrix&, Whitening);

}  // namespace gplvm::reference
