// A sum of products of factors at points; see formulas/kernel_factors.hpp. Every factor keeps its
// own M x rows values, so the cotangent of one is the kernel's times those of the others.
#include <deque>
#include <vector>

#include "ops/point_evaluation.hpp"

namespace gplvm {
namespace {

using Kind = KernelFactor::Kind;

/// One array for each of the two sets of inputs that a factor compares.
struct CoordinateArrays {
  CoordinateArrays(Backend& backend, Index height, Index width, Index rows, Index inducing_count)
      : storage(backend, height, rows),
        of_points(storage.row_range(0, width)),
        of_inducing(backend, inducing_count, width) {}
  Coordinates side(bool inducing) const {
    return inducing ? Coordinates{of_inducing.data, 1, of_inducing.stride}
                    : Coordinates{of_points.data, of_points.stride, 1};
  }

  RowArray<> storage;  ///< `of_points`, and then room for the owner's use.
  View of_points;
  Scratch<> of_inducing;
};

class Factor {
 public:
  Factor(const PointTask& task, const KernelFactor& form)
      : task_(task),
        backend_(task.backend),
        form_(form),
        width_(form.kind == Kind::periodic ? 2 * form.dims : form.dims),
        rows_(task.points.rows),
        size_(task.kernel.inducing.rows),
        coordinates_(backend_, width_ + 1, width_, rows_, size_),
        arrays_(backend_,
                (is_linear()           ? 1
                 : has_profile_shape() ? 3
                                       : 2) *
                    size_,
                rows_) {
    for (const bool inducing : {false, true}) find_coordinates(inducing);
    const View spare = coordinates_.storage.padded().row_range(width_, 1);
    if (is_linear()) {
      find_products(spare);
      return;
    }
    if (width_ >= kLeastDimsForProducts && !form.has_cusp) {
      const Scratch v_squares(backend_, 1, size_);
      find_products(spare);
      backend_.apply(size_, width_, RowDots{{}, v(), v(), v_squares.data});
      backend_.apply(size_, rows_, DistancesFromProducts{spare.data, v_squares.data, value()});
    } else {
      backend_.apply(divide_up(size_, SquaredDistances::kHeight), rows_,
                     SquaredDistances{{}, u(), v(), value()});
    }
    backend_.fill(spare, 1);
    const ProfileArrays arrays{value(), array(1), has_profile_shape() ? array(2) : View(),
                               task.kernel.parameters + form.first_shape};
    std::apply(
        [&]<class... Profile>(Profile...) {
          Index place = 0;
          ((place++ == form.profile ? backend_.apply(size_, rows_, ApplyProfile<Profile>{arrays})
                                    : void()),
           ...);
        },
        Profiles());
  }

  bool is_linear() const { return form_.kind == Kind::linear; }
  bool acts_on(Index q) const { return form_.place_of(q) >= 0; }
  View value() const { return array(0); }
  /// 1 x rows. A stationary factor's is all ones.
  ConstView diagonal() const { return coordinates_.storage.row_range(width_, 1); }

  void slopes(Index q, View out) const {
    const Index place = form_.place_of(q);
    backend_.apply(size_, rows_,
                   FactorSlopes{inputs({q, 1, place}, false), is_linear() ? View() : array(1),
                                u().row_range(place, width_ - place),
                                v().col_range(place, width_ - place), form_.dims, out});
  }

  /// 1 x rows: d^2 k(x, x') / dx_q dx'_q at x' = x.
  void curvature(Index q, View out) const {
    backend_.apply(
        1, rows_,
        FactorCurvature{inputs({q, 1, form_.place_of(q)}, false), form_.curvature, out.data});
  }

  /// `d_value` is a RowArray. Either cotangent may be left out.
  void backward(ConstView d_value, ConstView d_diagonal, View d_points,
                KernelGradient& d_kernel) const {
    const CoordinateArrays gradient(backend_, 2 * width_ + 1, width_, rows_, size_);
    const View spare = gradient.storage.row_range(width_, width_);
    if (!is_linear()) {
      if (!d_value.given()) return;
      backend_.fill(gradient.of_inducing, 0);
      const double* ones = diagonal().data;
      backend_.run(
          FeaturesVjp<double>{{rows_, u(), {ones, width_, rows_, 0}, ones, ones, v()},
                              {Layout::feature_major, array(1), d_value},
                              {gradient.storage.row(2 * width_), gradient.of_points, spare},
                              gradient.of_inducing});
      if (has_profile_shape()) {
        add_total_product(backend_, d_value, array(2), nullptr,
                          d_kernel.lengthscale + form_.first_shape);
      }
      chain_rule(false, gradient, -1, d_points, d_kernel);  // The first moment is minus d_u.
    } else {
      if (d_value.given()) {
        backend_.multiply({transposed(v()), d_value, gradient.of_points});
        backend_.multiply({d_value, transposed(u()), gradient.of_inducing});
      }
      if (d_diagonal.given()) {
        backend_.apply(
            width_, rows_,
            MultiplyElements{
                u(), {d_diagonal.data, width_, rows_, 0}, 2, d_value.given(), gradient.of_points});
      }
      chain_rule(false, gradient, 1, d_points, d_kernel);
    }
    if (d_value.given()) chain_rule(true, gradient, 1, d_kernel.inducing, d_kernel);
  }

 private:
  bool has_profile_shape() const { return form_.kind == Kind::stationary && form_.shape_count > 0; }
  View array(Index i) const { return arrays_.row_range(i * size_, size_); }
  ConstView u() const { return coordinates_.of_points; }
  ConstView v() const { return coordinates_.of_inducing; }

  FactorInputs inputs(const DimensionRun& run, bool inducing) const {
    const KernelView& kernel = task_.kernel;
    return {
        (inducing ? kernel.inducing : task_.points).col_range(run.first, run.count),
        is_linear() ? nullptr : kernel.inducing.data + run.first,
        kernel.parameters + form_.first_lengthscale + run.place,
        form_.kind == Kind::periodic ? kernel.parameters + form_.first_shape + run.place : nullptr};
  }

  void find_products(View u_squares) const {
    backend_.multiply({v(), u(), value()});
    backend_.fill(u_squares, 0);
    backend_.apply(width_, rows_, AddColumnDots{{}, u(), u(), u_squares.data});
  }

  void find_coordinates(bool inducing) const {
    const Index count = inducing ? size_ : round_up(rows_, kRowPadding);
    for (const DimensionRun& run : form_.runs) {
      const FactorInputs in = inputs(run, inducing);
      const Coordinates out = coordinates_.side(inducing).from(run.place);
      if (in.period) {
        backend_.apply(run.count, count, WrapInputs{in, out, out.from(form_.dims)});
      } else {
        backend_.apply(inducing ? count : run.count, inducing ? run.count : count,
                       ScaleInputs{in, out, inducing});
      }
    }
  }

  void chain_rule(bool inducing, const CoordinateArrays& gradient, double sign, View d_inputs,
                  KernelGradient& d_kernel) const {
    for (const DimensionRun& run : form_.runs) {
      const FactorInputs in = inputs(run, inducing);
      const Coordinates own = coordinates_.side(inducing).from(run.place);
      const Coordinates d_own = gradient.side(inducing).from(run.place);
      const View d_run = d_inputs.given() ? d_inputs.col_range(run.first, run.count) : View();
      double* d_parameters = d_kernel.lengthscale + run.place;
      const auto through_scale = [&](Index first, View d_scaled) {
        backend_.apply(run.count, in.points.rows,
                       ScaleChainRule{{},
                                      in,
                                      own.from(first),
                                      d_own.from(first),
                                      sign,
                                      d_scaled,
                                      d_parameters + form_.first_lengthscale});
      };
      through_scale(0, in.period ? View() : d_run);
      if (!in.period) continue;
      through_scale(form_.dims, {});
      backend_.apply(run.count, in.points.rows,
                     AngleChainRule{{},
                                    in,
                                    own,
                                    own.from(form_.dims),
                                    d_own,
                                    d_own.from(form_.dims),
                                    sign,
                                    d_run,
                                    d_parameters + form_.first_shape});
    }
  }

  const PointTask& task_;
  Backend& backend_;
  const KernelFactor& form_;
  Index width_;
  Index rows_;
  Index size_;
  CoordinateArrays coordinates_;
  RowArray<> arrays_;  // The values, and a profile's slopes and derivatives by its shape.
};

class Term {
 public:
  Term(const PointTask& task, const KernelTerm& form)
      : backend_(task.backend), form_(form), variance_(task.kernel.parameters + form.variance) {
    for (const KernelFactor& factor : form.factors) factors_.emplace_back(task, factor);
  }

  void values(View features, View diagonal, bool add) const {
    multiply(others(Side::diagonal), add, diagonal);
    if (!form_.white) return multiply(others(Side::features), add, features);
    if (!add) backend_.fill(features, 0);
  }

  void add_slopes(Index q, View out) const {
    for (const Factor& factor : factors_) {
      if (form_.white || !factor.acts_on(q)) continue;
      const RowArray own(backend_, out.rows, out.cols);
      factor.slopes(q, own);
      multiply(others(Side::features, {&factor}, own), true, out);
    }
  }

  // The product rule. At x' = x only a linear factor has a first derivative: x_q times its second.
  void add_slope_variance(Index q, ConstView positions, View out) const {
    const Scratch own(backend_, 2, out.cols);
    for (const Factor& factor : factors_) {
      if (form_.white || !factor.acts_on(q)) continue;
      factor.curvature(q, own.row_range(0, 1));
      multiply(others(Side::diagonal, {&factor}, own.row_range(0, 1)), true, out);
      for (const Factor& other : factors_) {
        if (&other == &factor || !factor.is_linear() || !other.is_linear() || !other.acts_on(q)) {
          continue;
        }
        other.curvature(q, own.row_range(1, 1));
        Arrays arrays = others(Side::diagonal, {&factor, &other}, own.row_range(0, 1));
        arrays.insert(arrays.end(), {own.row_range(1, 1), positions, positions});
        multiply(arrays, true, out);
      }
    }
  }

  void backward(ConstView d_features, ConstView d_diagonal, View d_points,
                KernelGradient& d_kernel) const {
    const RowArray d_value(backend_, form_.white ? 0 : d_features.rows, d_features.cols);
    const RowArray d_own_diagonal(backend_, 1, d_features.cols);
    double* d_variance = d_kernel.lengthscale + form_.variance;
    if (d_diagonal.given()) {
      multiply(others(Side::diagonal, {}, d_diagonal), false, d_own_diagonal);
      add_total_product(backend_, d_own_diagonal, {}, variance_, d_variance);
    }
    if (factors_.empty() && !form_.white) {
      add_total_product(backend_, d_features, {}, nullptr, d_variance);
    }
    for (const Factor& factor : factors_) {
      const bool on_diagonal = d_diagonal.given() && factor.is_linear();
      if (on_diagonal) {
        multiply(others(Side::diagonal, {&factor}, d_diagonal), false, d_own_diagonal);
      }
      if (!form_.white) {
        multiply(others(Side::features, {&factor}, d_features), false, d_value);
        if (&factor == &factors_.front()) {
          add_total_product(backend_, d_value, factor.value(), variance_, d_variance);
        }
      } else if (!on_diagonal) {
        continue;
      }
      factor.backward(form_.white ? View() : View(d_value),
                      on_diagonal ? View(d_own_diagonal) : View(), d_points, d_kernel);
    }
  }

 private:
  enum class Side { features, diagonal };
  using Arrays = std::vector<ConstView>;

  /// The arrays of the factors that are not left out, and `extra` if it is given.
  Arrays others(Side side, std::initializer_list<const Factor*> left_out = {},
                ConstView extra = {}) const {
    Arrays arrays;
    if (extra.given()) arrays.push_back(extra);
    for (const Factor& factor : factors_) {
      if (std::ranges::count(left_out, &factor) > 0) continue;
      if (side == Side::features) arrays.emplace_back(factor.value());
      if (side == Side::diagonal && factor.is_linear()) arrays.push_back(factor.diagonal());
    }
    return arrays;
  }

  /// The term's variance times the element-wise product.
  void multiply(Arrays arrays, bool add, View out) const {
    const RowArray partial(backend_, arrays.size() > 2 ? out.rows : 0, out.cols);
    for (; arrays.size() > 2; arrays.pop_back()) {
      backend_.apply(out.rows, out.cols,
                     ScaledProduct{nullptr, arrays[0], arrays.back(), false, partial});
      arrays[0] = partial;
    }
    arrays.resize(2);
    backend_.apply(out.rows, out.cols, ScaledProduct{variance_, arrays[0], arrays[1], add, out});
  }

  Backend& backend_;
  const KernelTerm& form_;
  const double* variance_;
  std::deque<Factor> factors_;
};

class Composed final : public PointEvaluation {
 public:
  explicit Composed(const PointTask& task) : task_(task) {
    for (const KernelTerm& term : task.kernel.form->terms()) {
      const bool add = !terms_.empty();
      terms_.emplace_back(task_, term).values(task.features, task.diagonal, add);
    }
  }

  void slopes(Index q, View out) const override {
    task_.backend.fill(out, 0);
    for (const Term& term : terms_) term.add_slopes(q, out);
  }

  void slope_variance(Index q, View out) const override {
    const Scratch positions(task_.backend, out.cols, 1);
    task_.backend.copy(task_.points.col_range(q, 1), positions);
    task_.backend.fill(out, 0);
    for (const Term& term : terms_) term.add_slope_variance(q, {positions.data, 1, out.cols}, out);
  }

  void backward(ConstView d_features, ConstView d_diagonal, View d_points,
                KernelGradient& d_kernel) const override {
    for (const Term& term : terms_) term.backward(d_features, d_diagonal, d_points, d_kernel);
  }

 private:
  PointTask task_;
  std::deque<Term> terms_;
};

}  // namespace

std::unique_ptr<PointEvaluation> evaluate_composed(const PointTask& task) {
  return std::make_unique<Composed>(task);
}

}  // namespace gplvm
