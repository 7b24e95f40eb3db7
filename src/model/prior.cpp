#include "model/prior.hpp"

namespace gplvm {

Prior::Prior(Backend& backend, const ParameterLayout& layout, double jitter)
    : backend_(backend),
      layout_(layout),
      jitter_(jitter),
      hyperparameters_(backend, 1, layout.dims + 1 + layout.columns),
      covariance_(backend, layout.inducing_count, layout.inducing_count),
      whitener_(backend, layout.inducing_count, layout.inducing_count) {}

Rbf<const double> Prior::kernel() const {
  return {layout_.inducing(globals_),
          {hyperparameters_.data, static_cast<std::size_t>(layout_.dims)},
          hyperparameters_.data + layout_.dims};
}

void Prior::set(const double* globals) {
  globals_ = globals;
  backend_.apply(1, hyperparameters_.cols,
                 ConstrainHyperparameters{globals + layout_.first_lengthscale(), layout_.dims + 1,
                                          layout_.noise_count == 1, hyperparameters_.data});
  const Index size = layout_.inducing_count;
  const Scratch factor(backend_, size, size);
  RbfChunk<double>(backend_, Moment::psi1, {kernel().inducing}, kernel())
      .features(covariance_, Layout::row_major);
  backend_.copy(covariance_, factor);
  backend_.apply(1, size, AddToDiagonal{factor, jitter_, kernel().signal_variance});
  backend_.cholesky(factor);
  backend_.invert_lower(factor, whitener_);
}

// Through K = L L^T: dK = -L^-T X' L^-1 / 2, where X' is X's lower triangle mirrored.
void Prior::finish_gradient(ConstView x, RbfGradientSum& d_kernel, double* d_globals) const {
  const Index size = layout_.inducing_count;
  const Scratch half(backend_, size, size);
  const Scratch d_covariance(backend_, size, size);
  backend_.copy(x, d_covariance, Part::mirrored_lower, -0.5);
  backend_.multiply(
      {transposed(whitener_), d_covariance, half, Write::replace, Shortcut::left_is_upper});
  backend_.multiply({transposed(whitener_), transposed(half), d_covariance, Write::replace,
                     Shortcut::left_is_upper});

  ChunkGradients<double> out{{d_kernel.inducing}, nullptr, d_kernel, true};
  RbfChunk<double>(backend_, Moment::psi1, {kernel().inducing}, kernel())
      .backward({Layout::row_major, covariance_, d_covariance}, out);
  backend_.apply(
      1, size,
      AddTotal<double>{{}, d_covariance.data, size + 1, jitter_, d_kernel.signal_variance});
  backend_.apply(1, d_kernel.cols,
                 UnconstrainGradient{d_kernel.data, layout_.first_lengthscale(),
                                     hyperparameters_.data, d_globals});
}

}  // namespace gplvm
