#include "gplvm/exact_gp.hpp"

#include <cmath>
#include <optional>
#include <random>
#include <utility>

#include "model/validation.hpp"
#include "relatives/arguments.hpp"
#include "relatives/marginal_likelihood.hpp"

namespace gplvm {
namespace {

void require_joint_room(const Backend& backend, Index points, double further_columns) {
  const auto size = static_cast<double>(points);
  require_room(backend, size * (2 * size + further_columns),
               fmt::format("the joint distribution of {} points", points), "ask for fewer at once");
}

void require_draws(Index count) {
  if (count < 1) throw InvalidArgument(fmt::format("count must be at least 1, not {}", count));
}

void add_to_diagonal(Backend& backend, View square, double value) {
  const Scratch held(backend, 1, 1);
  backend.fill(held, value);
  backend.apply(1, square.rows, AddToDiagonal{square, 1, held.data});
}

/// A smooth process at close points has a covariance that only rounding keeps from being singular.
/// So it gets the least jitter, in units of `prior_variance`, with which it factorises.
Matrix draw_normals(Backend& backend, ConstView covariance, double prior_variance, Index count,
                    std::uint64_t seed) {
  Matrix draws(covariance.rows, count);
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i < draws.rows; ++i) draws(i, j) = normal(random);
  }
  const SquareBuffer factor(backend, covariance.rows);
  for (const double jitter : {1e-12, 1e-10, 1e-8, 1e-6}) {
    backend.copy(covariance, factor.view());
    add_to_diagonal(backend, factor.view(), jitter * prior_variance);
    backend.cholesky(factor.view());
    if (std::isnan(backend.to_host(factor.view().data, 1)[0])) continue;
    const Buffer<> out(backend, draws.rows, count);
    backend.multiply({factor.view(), to_device(backend, std::as_const(draws).view()), out,
                      Write::replace, Shortcut::left_is_lower});
    return backend.to_host(out);
  }
  throw NumericalError("the covariance of the points would not factorise");
}

/// Writes k(points, points), and gives its largest variance.
double prior_covariance(Backend& backend, const KernelView& at_points, View out) {
  kernel_matrix(backend, at_points, Triangles::both, out);
  const Scratch diagonal(backend, out.rows, 1);
  backend.copy(View(out.data, out.rows, 1, out.stride + 1), diagonal);
  return std::max(std::ranges::max(backend.to_host(diagonal).values),
                  std::sqrt(std::numeric_limits<double>::min()));
}

}  // namespace

void ExactGp::validate() const {
  require_matrix("inputs", inputs);
  require_matrix("outputs", outputs);
  require_shape("outputs", outputs.view(), inputs.rows, outputs.cols);
  kernel.validate(inputs.cols);
  require_values("noise_variance", {&noise_variance, 1}, 1, Range::non_negative);
  require_values("offset", offset, outputs.cols, Range::finite);
  require_values("scale", scale, outputs.cols, Range::positive);
}

struct ExactPosterior::State {
  State(Backend& on, const ExactGp& gp)
      : backend(on),
        parameters(flat_parameters(gp.kernel)),
        noise_variance(gp.noise_variance),
        offset(gp.offset),
        scale(gp.scale),
        kernel(backend, gp.kernel, gp.inputs.view()),
        outputs(backend, gp.outputs.view(), offset, scale),
        likelihood(backend, outputs),
        value(likelihood.evaluate(kernel.view(), noise_variance) + outputs.log_jacobian) {}

  Buffer<> place(ConstView points) const {
    require_inputs("points", points, kernel.view().inducing.cols);
    return to_device(backend, points);
  }
  double added(Noise noise) const { return noise == Noise::included ? noise_variance : 0; }
  void whiten(const PointChunk& chunk, View out) const {
    backend.multiply(
        {likelihood.whitener(), chunk.features(), out, Write::replace, Shortcut::left_is_lower});
  }

  /// The variances are left empty unless `noise` is given.
  Gaussians moments(ConstView points, std::optional<Noise> noise) const {
    const Buffer<> placed = place(points);
    Gaussians result{Matrix(points.rows, outputs.cols),
                     Matrix(noise ? points.rows : 0, outputs.cols)};
    for_each_point_chunk(
        backend, kernel.view(), placed, [&](const PointChunk& chunk, Index first, Index count) {
          const Scratch on_device(backend, outputs.cols, count);
          backend.multiply({likelihood.weights(), chunk.features(), on_device});
          const Matrix means = backend.to_host(on_device);
          const std::vector<double> variances = noise ? variances_of(chunk) : std::vector<double>();
          for (Index n = 0; n < count; ++n) {
            for (Index d = 0; d < outputs.cols; ++d) {
              result.mean(first + n, d) = offset[d] + scale[d] * means(d, n);
              if (!noise) continue;
              result.variance(first + n, d) = scale[d] * scale[d] * (variances[n] + added(*noise));
            }
          }
        });
    require_finite_result(result.mean);
    require_finite_result(result.variance);
    return result;
  }

  std::vector<double> variances_of(const PointChunk& chunk) const {
    const Index count = chunk.features().cols;
    const RowArray whitened(backend, outputs.rows, count);
    const Scratch explained(backend, 1, count);
    whiten(chunk, whitened);
    backend.fill(explained, 0);
    backend.apply(whitened.rows, count, AddColumnDots{{}, whitened, whitened, explained.data});
    backend.apply(1, count, Combine{1, {chunk.diagonal(), 1, count}, -1, explained, explained});
    std::vector<double> variances = backend.to_host(explained.data, count);
    for (double& variance : variances) variance = at_least(variance, 0.0);
    return variances;
  }

  /// Gives the largest prior variance.
  double covariance(ConstView placed, Noise noise, View out) const {
    const Buffer<> whitened(backend, outputs.rows, placed.rows);
    for_each_point_chunk(backend, kernel.view(), placed,
                         [&](const PointChunk& chunk, Index first, Index count) {
                           whiten(chunk, whitened.col_range(first, count));
                         });
    const double largest = prior_covariance(backend, with_inducing(kernel.view(), placed), out);
    backend.multiply({transposed(whitened), whitened, out, Write::add, Shortcut::none, -1});
    add_to_diagonal(backend, out, added(noise));
    return largest;
  }

  Backend& backend;
  std::vector<double> parameters;
  double noise_variance;
  std::vector<double> offset;
  std::vector<double> scale;
  PlacedKernel kernel;
  StandardizedOutputs outputs;
  MarginalLikelihood likelihood;
  double value;
};

ExactPosterior::ExactPosterior(Context& context, const ExactGp& gp) {
  gp.validate();
  MarginalLikelihood::require_fits(context.backend(), gp.outputs.rows, gp.outputs.cols);
  state_ = std::make_unique<State>(context.backend(), gp);
  if (!std::isfinite(state_->value)) {
    throw NumericalError("the kernel matrix would not factorise; a larger noise_variance may help");
  }
}

ExactPosterior::ExactPosterior(ExactPosterior&&) noexcept = default;
ExactPosterior& ExactPosterior::operator=(ExactPosterior&&) noexcept = default;
ExactPosterior::~ExactPosterior() = default;

double ExactPosterior::log_marginal_likelihood() const { return state_->value; }

std::vector<double> ExactPosterior::gradient() const {
  const KernelView kernel = state_->kernel.view();
  KernelGradient d_kernel(state_->backend, kernel.inducing.rows, *kernel.form);
  return state_->likelihood.log_gradient(kernel, state_->parameters, state_->noise_variance,
                                         d_kernel);
}

Matrix ExactPosterior::mean(ConstView points) const { return state_->moments(points, {}).mean; }

Gaussians ExactPosterior::predict(ConstView points, Noise noise) const {
  return state_->moments(points, noise);
}

Matrix ExactPosterior::covariance(ConstView points, Noise noise) const {
  Backend& backend = state_->backend;
  require_joint_room(backend, points.rows, static_cast<double>(state_->outputs.rows));
  const Buffer<> placed = state_->place(points);
  const Buffer<> out(backend, points.rows, points.rows);
  state_->covariance(placed, noise, out);
  Matrix result = backend.to_host(out);
  require_finite_result(result);
  return result;
}

Matrix ExactPosterior::sample(ConstView points, Index count, std::uint64_t seed,
                              Noise noise) const {
  Backend& backend = state_->backend;
  const Index columns = state_->outputs.cols;
  require_draws(count);
  require_joint_room(backend, points.rows,
                     static_cast<double>(state_->outputs.rows) +
                         4 * static_cast<double>(columns) * static_cast<double>(count));
  const Matrix means = mean(points);
  const SquareBuffer joint(backend, points.rows);
  const double largest = state_->covariance(state_->place(points), noise, joint.view());
  Matrix draws = draw_normals(backend, joint.view(), largest, columns * count, seed);
  for (Index n = 0; n < draws.rows; ++n) {
    for (Index j = 0; j < draws.cols; ++j) {
      draws(n, j) = means(n, j / count) + state_->scale[j / count] * draws(n, j);
    }
  }
  return draws;
}

Matrix sample_prior(Context& context, const Kernel& given, ConstView points, Index count,
                    std::uint64_t seed) {
  Backend& backend = context.backend();
  require_inputs("points", points);
  const Kernel kernel = completed(given, std::vector(points.cols, 1.0));
  require_draws(count);
  require_joint_room(backend, points.rows, 4 * static_cast<double>(count));
  const SquareBuffer joint(backend, points.rows);
  const double largest =
      prior_covariance(backend, PlacedKernel(backend, kernel, points).view(), joint.view());
  return draw_normals(backend, joint.view(), largest, count, seed);
}

}  // namespace gplvm
