#include "reference/gradients.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/dual.hpp"

namespace gplvm::reference {

template Named<Real> evaluate(Kind, const Named<Real>&);

namespace {

using Array = Table<Real>;

struct Sum {
  Array total;
  Real squares = 0;

  explicit Sum(const Array& like) : total(Array::filled(like.rows, like.cols)) {}
  void add(Index i, Index j, Real term) {
    total(i, j) += term;
    squares += term * term;
  }
};

/// L^-T x. Reversing the order of rows and columns turns L^T into a lower triangle.
Array solve_transposed(const Array& lower, const Array& x) {
  const auto reverse_both = [](Array table) {
    std::reverse(table.values.begin(), table.values.end());
    return table;
  };
  return reverse_both(solve_lower(reverse_both(transposed(lower)), reverse_both(x)));
}

/// An entry of Psi is signal_variance^order * exp(sum of logarithms), so its derivative is the
/// entry times that of one logarithm. `term` below is an entry times its cotangent.
class Backward {
 public:
  explicit Backward(const Named<Real>& in) : rbf_(in) {}

  void through_psi0(const Array& d_psi0) {
    for (const Real term : d_psi0.values) signal_variance_.add(0, 0, term);
  }

  void through_psi1(const Array& d_psi1) {
    const Array psi1 = rbf_.psi1();
    for (Index n = 0; n < psi1.rows; ++n) {
      Real row_total = 0;
      for (Index m = 0; m < psi1.cols; ++m) {
        const Real term = d_psi1(n, m) * psi1(n, m);
        row_total += term;
        signal_variance_.add(0, 0, term / rbf_.signal_variance);
        for (Index q = 0; q < rbf_.mean.cols; ++q) {
          spread(term, psi1_exponent(mu(n, q), s(n, q), z(m, q, kZ), l(q)), n, m, m, q);
        }
      }
      through_normaliser(1, n, row_total);
    }
  }

  void through_psi2(const Array& d_psi2) {
    for (Index n = 0; n < rbf_.mean.rows; ++n) {
      const Real normaliser = rbf_.row_log_normaliser(2, n);
      Real row_total = 0;
      for (Index m = 0; m < d_psi2.rows; ++m) {
        for (Index k = 0; k <= m; ++k) {
          const Real cotangent = m == k ? d_psi2(m, m) : d_psi2(m, k) + d_psi2(k, m);
          if (cotangent == 0) continue;
          const Real unweighted = cotangent * rbf_.psi2_entry(n, m, k, normaliser);
          const Real term = rbf_.weights(n) * unweighted;
          row_total += term;
          weights_.add(n, 0, unweighted);
          signal_variance_.add(0, 0, 2 * term / rbf_.signal_variance);
          for (Index q = 0; q < rbf_.mean.cols; ++q) {
            const auto exponent = psi2_exponent(mu(n, q), s(n, q), z(m, q, kZ), z(k, q, kZ2), l(q));
            spread(term, exponent, n, m, k, q);
          }
        }
      }
      through_normaliser(2, n, row_total);
    }
  }

  /// a = L^-1 Psi2 L^-T and b = L^-1 r, with r = Psi1^T diag(weights) y.
  void through_statistics(const Named<Real>& in) {
    const Array &y = in.at("y"), &chol = in.at("chol"), &d_a = in.at("d_a"), &d_b = in.at("d_b");
    through_psi2(solve_transposed(chol, transposed(solve_transposed(chol, d_a))));

    const Array d_r = solve_transposed(chol, d_b);
    through_psi1(product(rbf_.weighted(y), transposed(d_r)));
    const Array d_weighted_y = product(rbf_.psi1(), d_r);
    result_.values["d_y"] = rbf_.weighted(d_weighted_y);
    for (Index n = 0; n < y.rows; ++n) {
      for (Index d = 0; d < y.cols; ++d) weights_.add(n, 0, y(n, d) * d_weighted_y(n, d));
    }

    // From d(L^-1) = -L^-1 dL L^-1.
    Array d_chol = solve_transposed(chol, plus(product(plus(d_a, transposed(d_a)), in.at("a")),
                                               product(d_b, transposed(in.at("b")))));
    for (Index m = 0; m < chol.rows; ++m) {
      for (Index k = 0; k < chol.cols; ++k) d_chol(m, k) = k <= m ? -d_chol(m, k) : 0;
    }
    result_.values["d_chol"] = d_chol;
  }

  Gradients finish() {
    for (const auto& [name, sum] :
         {std::pair("d_mean", &mean_), std::pair("d_variance", &variance_),
          std::pair("d_weights", &weights_), std::pair("d_inducing", &inducing_),
          std::pair("d_lengthscale", &lengthscale_),
          std::pair("d_signal_variance", &signal_variance_)}) {
      result_.values[name] = sum->total;
      result_.term_norms[name] = std::sqrt(sum->squares);
    }
    return result_;
  }

 private:
  enum Direction { kMu, kS, kZ, kZ2, kL, kDirections };
  using Number = Dual<kDirections>;

  Number mu(Index n, Index q) const { return Number::variable(rbf_.mean(n, q), kMu); }
  Number s(Index n, Index q) const { return Number::variable(rbf_.variance(n, q), kS); }
  Number l(Index q) const { return Number::variable(rbf_.lengthscale(q), kL); }
  Number z(Index m, Index q, Direction direction) const {
    return Number::variable(rbf_.inducing(m, q), direction);
  }

  void spread(Real term, const Number& logarithm, Index n, Index m, Index k, Index q) {
    mean_.add(n, q, term * logarithm.slope[kMu]);
    variance_.add(n, q, term * logarithm.slope[kS]);
    inducing_.add(m, q, term * logarithm.slope[kZ]);
    inducing_.add(k, q, term * logarithm.slope[kZ2]);
    lengthscale_.add(q, 0, term * logarithm.slope[kL]);
  }

  void through_normaliser(int order, Index n, Real row_total) {
    for (Index q = 0; q < rbf_.mean.cols; ++q) {
      spread(row_total, log_normaliser(order, s(n, q), l(q)), n, 0, 0, q);
    }
  }

  Expectations<Real> rbf_;
  Sum mean_{rbf_.mean};
  Sum variance_{rbf_.variance};
  Sum weights_{rbf_.weights};
  Sum inducing_{rbf_.inducing};
  Sum lengthscale_{rbf_.lengthscale};
  Sum signal_variance_{Array::filled(1, 1)};
  Gradients result_;
};

/// Adds the gradients of one call of statistics() by all but its data to `total`. Returns that
/// call's outputs and all its gradients.
Named<Real> add_statistics(Named<Real> call, const Array& d_a, const Array& d_b, Gradients& total) {
  call.merge(statistics(call));
  call.insert({{"d_a", d_a}, {"d_b", d_b}});
  Gradients part = gradients(Kind::statistics, call);
  for (const auto& [name, value] : part.values) {
    if (name == "d_y" || name == "d_weights") continue;
    total.values[name] = total.values.contains(name) ? plus(total.values[name], value) : value;
    total.term_norms[name] = std::hypot(total.term_norms[name], part.term_norms[name]);
  }
  call.merge(part.values);
  return call;
}

Gradients weighted_gradients(const Named<Real>& in) {
  const Array &y = in.at("y"), &d_b = in.at("d_b");
  Gradients total;
  total.values["d_y"] = total.values["d_weights"] = Array::filled(y.rows, y.cols);
  for (Index d = 0; d < y.cols; ++d) {
    // A packed value off the diagonal stands for two, which share its cotangent.
    const Named<Real> column =
        add_statistics(with_column(in, d), unpacked(in.at("d_a"), d, d_b.cols, Real(0.5)),
                       transposed(row_of(d_b, d)), total);
    for (const char* name : {"d_y", "d_weights"}) {
      for (Index n = 0; n < y.rows; ++n) total.values[name](n, d) = column.at(name)(n);
    }
  }
  return total;
}

/// A prediction is linear in each row's statistics, so its cotangents act as their weights and
/// data.
Gradients predict_gradients(const Named<Real>& in) {
  const Array &values = in.at("values_mean"), &d_variance = in.at("d_out_variance");
  const Index rows = d_variance.rows, m = values.cols;
  Array d_mean = in.at("d_out_mean");
  for (std::size_t at = 0; at < d_mean.values.size(); ++at) {
    d_mean.values[at] -= 2 * in.at("out_mean").values[at] * d_variance.values[at];
  }
  Gradients total;
  const Named<Real> linear = add_statistics(with_data(in, d_mean, Array::filled(rows, 1, 1)),
                                            Array::filled(m, m), transposed(values), total);
  Array d_values = transposed(linear.at("b"));
  Array d_covariance = Array::filled(values.rows, in.at("values_covariance").cols);
  for (Index d = 0; d < values.rows; ++d) {
    const Array a = add_statistics(with_data(in, Array::filled(rows, 1), column_of(d_variance, d)),
                                   excess_moment(in, d), Array::filled(m, 1), total)
                        .at("a");
    add_row(d_values, d, Real(2), product(row_of(values, d), a), 0);
    add_row(d_covariance, d, Real(1), packed(a, Real(2)), 0);
  }
  for (const Real term : d_variance.values) total.values["d_signal_variance"](0) += term;
  Real& norm = total.term_norms["d_signal_variance"];
  norm = std::sqrt(norm * norm + dot(d_variance, d_variance));
  total.values.insert({{"d_values_mean", d_values}, {"d_values_covariance", d_covariance}});
  return total;
}

}  // namespace

Gradients gradients(Kind kind, const Named<Real>& in) {
  if (kind == Kind::weighted) return weighted_gradients(in);
  if (kind == Kind::predict) return predict_gradients(in);
  Backward backward(in);
  if (kind == Kind::statistics) backward.through_statistics(in);
  // The kernel matrix is Psi1 of points.
  if (in.contains("d_kernel")) backward.through_psi1(in.at("d_kernel"));
  if (in.contains("d_psi0")) backward.through_psi0(in.at("d_psi0"));
  if (in.contains("d_psi1")) backward.through_psi1(in.at("d_psi1"));
  if (in.contains("d_psi2")) backward.through_psi2(in.at("d_psi2"));
  return backward.finish();
}

}  // namespace gplvm::reference
