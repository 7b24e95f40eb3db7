#include "reference/bound.hpp"

#include <cmath>
#include <cstddef>
#include <iterator>
#include <numbers>

#include "reference/formulas.hpp"
#include "reference/table.hpp"

namespace gplvm::reference {
namespace {

template <class T>
Table<T> table_of(const Matrix& matrix) {
  return cast<T>(Table<double>{matrix.rows, matrix.cols, matrix.values});
}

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

template <class T>
Named<T> statistics_by_row(const Named<T>& in) {
  const Index m = in.at("chol").rows;
  Named<T> sums = {{"a", Table<T>::filled(m, m)}, {"b", Table<T>::filled(m, in.at("y").cols)}};
  Named<T> one_row = in;
  for (Index n = 0; n < in.at("y").rows; ++n) {
    for (const char* name : {"mean", "variance", "y"}) {
      one_row[name] = Table<T>::filled(1, in.at(name).cols);
      add_row(one_row[name], 0, T(1), in.at(name), n);
    }
    for (const auto& [name, term] : evaluate(Kind::statistics, one_row)) {
      sums[name] = plus(sums[name], term);
    }
  }
  return sums;
}

/// The bound of column d of the standardised data, whose noise precision is beta.
template <class T>
T column_bound(const Named<T>& in, const Named<T>& statistics, Index d, T beta) {
  const Table<T>& y = in.at("y");
  const Table<T>& a = statistics.at("a");
  const T psi0 = in.at("signal_variance")(0);
  T bound = 0;
  for (Index n = 0; n < y.rows; ++n) {
    bound += (std::log(beta / (2 * std::numbers::pi_v<T>)) - beta * (y(n, d) * y(n, d) + psi0)) / 2;
  }

  Table<T> precision = a;  // I + beta A
  auto b = Table<T>::filled(a.rows, 1);
  for (T& value : precision.values) value *= beta;
  for (Index m = 0; m < a.rows; ++m) {
    precision(m, m) += 1;
    b(m) = beta * statistics.at("b")(m, d);
  }
  const Table<T> factor = cholesky(precision);
  const Table<T> solved = solve_lower(factor, b);
  for (Index m = 0; m < a.rows; ++m) {
    bound += (beta * a(m, m) + solved(m) * solved(m)) / 2 - std::log(factor(m, m));
  }
  return bound;
}

}  // namespace

template <class T>
double collapsed_bound(const Model& model, const Matrix& data, Whitening whitening) {
  Table<T> y = table_of<T>(data);
  for (Index n = 0; n < y.rows; ++n) {
    for (Index d = 0; d < y.cols; ++d) y(n, d) = (y(n, d) - model.offset[d]) / model.scale[d];
  }
  Named<T> in = {
      {"mean", table_of<T>(model.latent_mean)},
      {"variance", table_of<T>(model.latent_variance)},
      {"inducing", table_of<T>(model.inducing)},
      {"lengthscale", cast<T>(Table<double>{std::ssize(model.lengthscale), 1, model.lengthscale})},
      {"signal_variance", Table<T>::filled(1, 1, model.signal_variance)},
      {"y", y}};
  Table<T> covariance = Expectations<T>(in).kernel(in.at("inducing"));
  for (Index m = 0; m < covariance.rows; ++m) {
    covariance(m, m) += T(model.jitter) * model.signal_variance;
  }
  in["chol"] = cholesky(covariance);
  const Named<T> statistics =
      whitening == Whitening::each_row ? statistics_by_row(in) : evaluate(Kind::statistics, in);

  T bound = -latent_divergence(in.at("mean"), in.at("variance"));
  for (Index d = 0; d < y.cols; ++d) {
    const T noise = model.noise_variance[model.noise_variance.size() == 1 ? 0 : d];
    bound += column_bound(in, statistics, d, 1 / noise) - T(y.rows) * std::log(T(model.scale[d]));
  }
  return static_cast<double>(bound);
}

template double collapsed_bound<double>(const Model&, const Matrix&, Whitening);
template double collapsed_bound<Real>(const Model&, const Matrix&, Whitening);

}  // namespace gplvm::reference
