#include "model/inducing_posterior.hpp"

namespace gplvm {

InducingPosterior::InducingPosterior(Backend& backend, Index inducing_count, Index columns,
                                     const double* beta, bool shared_noise)
    : backend_(backend),
      basis_(backend, inducing_count, inducing_count),
      eigenvalues_(backend, 1, inducing_count),
      spectrum_{shared_noise ? nullptr : eigenvalues_.data, beta},
      mean_(backend, inducing_count, columns),
      weighted_mean_(backend, inducing_count, columns),
      weighted_spectrum_(backend, 1, inducing_count),
      divergence_(backend, 1, inducing_count) {}

void InducingPosterior::set_optimal(const Statistics<double>& statistics) {
  const Index size = basis_.rows;
  const bool triangular = !spectrum_.eigenvalues;
  if (triangular) {
    const Scratch factor(backend_, size, size);
    backend_.apply(size, size, PosteriorPrecision{statistics.a, spectrum_.beta, factor});
    backend_.cholesky(factor);
    backend_.invert_lower(factor, basis_);
  } else {
    backend_.copy(statistics.a, basis_);
    backend_.eigen(basis_, eigenvalues_.data);
  }

  // m_d = U^T beta_d diag(s_d) U b_d
  const View projection = weighted_mean_;
  backend_.multiply({basis_, statistics.b, projection, Write::replace,
                     triangular ? Shortcut::left_is_lower : Shortcut::none});
  backend_.apply(size, mean_.cols,
                 ShrinkProjection{{}, spectrum_, projection, weighted_spectrum_.data});
  backend_.multiply({transposed(basis_), projection, mean_, Write::replace,
                     triangular ? Shortcut::left_is_upper : Shortcut::none});
  backend_.apply(size, mean_.cols, ScaleColumns{mean_, spectrum_.beta, weighted_mean_});

  const Scratch squared_norms(backend_, 1, size);
  backend_.apply(size, size, RowDots{{}, basis_, basis_, squared_norms.data});
  backend_.apply(
      size, mean_.cols,
      InducingDivergence{{}, spectrum_, basis_, squared_norms.data, mean_, divergence_.data});
}

void InducingPosterior::expected_errors(const Statistics<double>& statistics,
                                        const PlainErrors& plain, double* out) const {
  const Index size = basis_.rows;
  const Scratch basis_a(backend_, size, size);
  const Scratch rotated_a(backend_, 1, size);
  const Scratch a_mean(backend_, size, mean_.cols);
  backend_.multiply({basis_, statistics.a, basis_a});
  backend_.apply(size, size, RowDots{{}, basis_a, basis_, rotated_a.data});
  backend_.multiply({statistics.a, mean_, a_mean});
  backend_.apply(
      size, mean_.cols,
      ExpectedErrors{
          {}, spectrum_, statistics.a, statistics.b, mean_, a_mean, rotated_a.data, plain, out});
}

// sum_d beta_d (I - S_d - m_d m_d^T) / 2
void find_gradient_of_a(Backend& backend, const double* beta, const InducingMeans& means,
                        View covariance, View out) {
  const Scratch total_beta(backend, 1, 1);
  backend.fill(total_beta, 0);
  backend.apply(1, means.plain.cols, AddTotal<double>{{}, beta, 1, 1, total_beta.data});
  backend.multiply(
      {means.weighted, transposed(means.plain), covariance, Write::add, Shortcut::lower_result});
  backend.apply(1, out.rows, AddToDiagonal{covariance, -1, total_beta.data});
  backend.copy(covariance, out, Part::mirrored_lower, -0.5);
}

void InducingPosterior::gradient_of_a(View out) const {
  const Index size = basis_.rows;
  const Scratch scaled_basis(backend_, size, size);
  const Scratch lower(backend_, size, size);
  backend_.apply(size, size, ScaleRows{basis_, weighted_spectrum_.data, scaled_basis});
  backend_.multiply(
      {transposed(basis_), scaled_basis, lower, Write::replace, Shortcut::lower_result});
  find_gradient_of_a(backend_, spectrum_.beta, means(), lower, out);
}

void InducingPosterior::write(Model& model) const {
  const Scratch by_column(backend_, mean_.cols, mean_.rows);
  backend_.apply(by_column.rows, by_column.cols, Transpose{mean_, by_column, false});
  model.inducing_mean = backend_.to_host(by_column);
  model.basis = backend_.to_host(basis_);
  model.spectrum = Matrix(spectrum_.eigenvalues ? mean_.cols : 1, mean_.rows, 1);
  if (!spectrum_.eigenvalues) return;
  const std::vector<double> eigenvalues = backend_.to_host(spectrum_.eigenvalues, mean_.rows);
  const std::vector<double> beta = backend_.to_host(spectrum_.beta, mean_.cols);
  for (Index d = 0; d < mean_.cols; ++d) {
    for (Index j = 0; j < mean_.rows; ++j)
      model.spectrum(d, j) = PosteriorSpectrum{eigenvalues.data(), beta.data()}(j, d);
  }
}

}  // namespace gplvm
