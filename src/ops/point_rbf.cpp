// A lone RBF kernel at points, through the fused Gaussian features.
#include "ops/point_evaluation.hpp"

namespace gplvm {
namespace {

/// What does not depend on the kind of inducing variable.
class LoneRbf : public PointEvaluation {
 public:
  explicit LoneRbf(const PointTask& task)
      : task_(task), backend_(task.backend), variance_(as_rbf(task.kernel, {}).signal_variance) {
    backend_.apply(1, task.points.rows, Fill<double>{task.diagonal, 0, variance_});
  }

  void slope_variance(Index q, View out) const override {
    backend_.apply(1, out.cols,
                   FactorCurvature{{.lengthscale = task_.kernel.parameters + q}, 1, out.data});
    backend_.apply(1, out.cols, ScaledProduct{variance_, out, {}, false, out});
  }

 protected:
  void backward_diagonal(ConstView d_diagonal, KernelGradient& d_kernel) const {
    if (!d_diagonal.given()) return;
    backend_.apply(1, d_diagonal.cols,
                   SumProducts{{}, d_diagonal, {}, d_kernel.signal_variance, true});
  }

  PointTask task_;
  Backend& backend_;
  const double* variance_;
};

class PlainRbf final : public LoneRbf {
 public:
  explicit PlainRbf(const PointTask& task)
      : LoneRbf(task),
        chunk_(backend_, Moment::psi1, {task.points}, as_rbf(task.kernel, task.kernel.inducing)) {
    chunk_.features(task.features);
  }

  void slopes(Index q, View out) const override {
    const FeatureInputs<double> in = chunk_.feature_inputs();
    backend_.apply(out.rows, out.cols,
                   GaussianSlopes{task_.features,
                                  in.center.row(q),
                                  in.inducing.col_range(q, 1),
                                  task_.kernel.parameters + q,
                                  {},
                                  out});
  }

  void backward(ConstView d_features, ConstView d_diagonal, View d_points,
                KernelGradient& d_kernel) const override {
    const Scratch unwanted(backend_, d_points.given() ? 0 : task_.points.rows, task_.points.cols);
    ChunkGradients<double> out{
        {d_points.given() ? d_points : View(unwanted)}, nullptr, d_kernel, d_points.given()};
    chunk_.backward({Layout::feature_major, task_.features, d_features}, out);
    backward_diagonal(d_diagonal, d_kernel);
  }

 private:
  RbfChunk<double> chunk_;
};

struct WindowArrays : Scratch<double>, Windows {
  WindowArrays(Backend& backend, const KernelView& kernel)
      : Scratch(backend, kernel.inducing.rows, kernel.form->dims()),
        Windows{kernel.inducing.col_range(0, cols), *this, kernel.parameters} {
    backend.apply(rows, cols, WindowVariances{kernel.inducing.col_range(cols, cols), *this});
  }
};

/// Room for the gradients by the windows' centres and variances.
struct WindowGradients : Scratch<double>, Latents<double> {
  WindowGradients(Backend& backend, const Windows& windows)
      : Scratch(backend, 2 * windows.center.rows, windows.center.cols),
        Latents{row_range(0, rows / 2), row_range(rows / 2, rows / 2)} {}

  void add_to(Backend& backend, const Windows& windows, View d_inducing) const {
    backend.apply(mean.rows, cols, WindowChainRule{windows.variance, mean, variance, d_inducing});
  }
};

/// The windows take the place of uncertain rows, and the points that of inducing inputs. A
/// row-major Psi1 is then a feature-major k(Z, x).
class WindowedRbf final : public LoneRbf {
 public:
  explicit WindowedRbf(const PointTask& task)
      : LoneRbf(task),
        windows_(backend_, task.kernel),
        chunk_(backend_, Moment::psi1, {windows_.center, windows_.variance},
               as_rbf(task.kernel, task.points)) {
    chunk_.features(task.features, Layout::row_major);
  }

  void slopes(Index q, View out) const override {
    const Scratch positions(backend_, out.cols, 1);
    backend_.copy(task_.points.col_range(q, 1), positions);
    backend_.apply(
        out.rows, out.cols,
        GaussianSlopes{task_.features, positions.data, windows_.center.col_range(q, 1),
                       windows_.lengthscale + q, windows_.variance.col_range(q, 1), out});
  }

  void backward(ConstView d_features, ConstView d_diagonal, View d_points,
                KernelGradient& d_kernel) const override {
    const ConstView points = task_.points;
    const WindowGradients d_windows(backend_, windows_);
    KernelGradient swapped(backend_, points.rows, points.cols);
    ChunkGradients<double> out{d_windows, nullptr, swapped};
    chunk_.backward({Layout::row_major, task_.features, d_features}, out);
    d_windows.add_to(backend_, windows_, d_kernel.inducing);
    const auto add = [&](ConstView from, View to) {
      backend_.apply(to.rows, to.cols, Combine{1, from, 1, to, to});
    };
    add({swapped.lengthscale, 1, points.cols + 1}, {d_kernel.lengthscale, 1, points.cols + 1});
    if (d_points.given()) add(swapped.inducing, d_points);
    backward_diagonal(d_diagonal, d_kernel);
  }

 private:
  WindowArrays windows_;
  RbfChunk<double> chunk_;
};

}  // namespace

std::unique_ptr<PointEvaluation> evaluate_plain_rbf(const PointTask& task) {
  return std::make_unique<PlainRbf>(task);
}

std::unique_ptr<PointEvaluation> evaluate_windows(const PointTask& task) {
  return std::make_unique<WindowedRbf>(task);
}

void window_covariance(Backend& backend, const KernelView& kernel, View out) {
  backend.apply(
      out.rows, out.cols,
      WindowCovariance{WindowArrays(backend, kernel), as_rbf(kernel, {}).signal_variance, out});
}

void window_covariance_vjp(Backend& backend, const KernelView& kernel, ConstView cotangent,
                           KernelGradient& add_to) {
  const Index size = kernel.inducing.rows;
  const Index dims = kernel.form->dims();
  const WindowArrays windows(backend, kernel);
  const Scratch covariance(backend, size, size);
  const Scratch weight(backend, size, size);
  window_covariance(backend, kernel, covariance);
  backend.copy(cotangent, weight, Part::sum_with_transpose);
  backend.apply(size, size, ScaledProduct{nullptr, weight, covariance, false, weight});

  const WindowGradients d_windows(backend, windows);
  const Scratch shares(backend, dims, size);
  backend.apply(size, dims,
                WindowCovarianceVjp{windows, weight, d_windows.mean, d_windows.variance, shares});
  d_windows.add_to(backend, windows, add_to.inducing);
  backend.apply(dims, size, SumProducts{{}, shares, {}, add_to.lengthscale, true});
  add_total_product(backend, cotangent, covariance, as_rbf(kernel, {}).signal_variance,
                    add_to.signal_variance);
}

}  // namespace gplvm
