#include "model/prior.hpp"

#include <numbers>

#include "formulas/catalogues/latents.hpp"
#include "ops/point_evaluation.hpp"

namespace gplvm {
namespace {

/// The `lengths` of StepLimits.
Matrix list_lengths(const KernelForm& form) {
  Matrix lengths(form.dims(), form.parameter_count());
  for (const KernelTerm& term : form.terms()) {
    for (const KernelFactor& factor : term.factors) {
      for (Index q = 0; q < form.dims(); ++q) {
        const Index place = factor.place_of(q);
        if (place < 0) continue;
        if (factor.kind == KernelFactor::Kind::stationary)
          lengths(q, factor.first_lengthscale + place) = 1;
        if (factor.kind == KernelFactor::Kind::periodic)
          lengths(q, factor.first_shape + place) = std::numbers::inv_pi / 2;
      }
    }
  }
  return lengths;
}

}  // namespace

Prior::Prior(Backend& backend, const ParameterLayout& layout, double jitter)
    : backend_(backend),
      layout_(layout),
      jitter_(jitter),
      inducing_(backend, layout.inducing_count, layout.kernel.inducing_width()),
      values_(backend, 1, layout.kernel.parameter_count() + layout.columns),
      lengths_(to_device(backend, ConstView(list_lengths(layout.kernel).view()))),
      whitener_(backend, layout.inducing_count, layout.inducing_count) {}

void Prior::set(const double* globals) {
  backend_.copy(layout_.inducing(globals), inducing_);
  backend_.apply(1, values_.cols,
                 ConstrainHyperparameters{
                     globals + layout_.first_lengthscale(), layout_.kernel.parameter_count(),
                     globals + layout_.first_noise(), layout_.noise_count == 1, values_.data});
  const Index size = layout_.inducing_count;
  const Scratch factor(backend_, size, size);
  inducing_covariance(backend_, kernel(), factor);
  backend_.apply(1, size,
                 AddToDiagonal{factor, jitter_, values_.data + layout_.kernel.lengthscale_count()});
  backend_.cholesky(factor);
  backend_.invert_lower(factor, whitener_);
}

StatisticsChunk Prior::chunk(const Latents<const double>& latents, ConstView y) const {
  if (!latents.variance.given()) return {backend_, kernel(), whitener_, latents.mean, y};
  return {backend_, as_rbf(kernel(), kernel().inducing), whitener_, latents, y};
}

void Prior::find_step_limits(double* out) const {
  backend_.apply(1, layout_.dims, StepLimits{lengths_, values_.data, out});
}

// Through K = L L^T: dK = -L^-T X' L^-1 / 2, where X' is X's lower triangle mirrored.
void Prior::finish_gradient(ConstView x, KernelGradient& d_kernel, double* d_globals) const {
  const Index size = layout_.inducing_count;
  const Scratch half(backend_, size, size);
  const Scratch d_covariance(backend_, size, size);
  backend_.copy(x, d_covariance, Part::mirrored_lower, -0.5);
  backend_.multiply(
      {transposed(whitener_), d_covariance, half, Write::replace, Shortcut::left_is_upper});
  backend_.multiply({transposed(whitener_), transposed(half), d_covariance, Write::replace,
                     Shortcut::left_is_upper});

  inducing_covariance_vjp(backend_, kernel(), d_covariance, d_kernel);
  backend_.apply(
      1, size,
      AddTotal<double>{{}, d_covariance.data, size + 1, jitter_, d_kernel.signal_variance});
  backend_.apply(
      1, d_kernel.cols,
      UnconstrainGradient{d_kernel.data, layout_.first_lengthscale(), values_.data, d_globals});
}

}  // namespace gplvm
