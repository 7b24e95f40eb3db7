#include "reference/decode.hpp"

#include "reference/model_inputs.hpp"

namespace gplvm::reference {
namespace {

/// S_d, packed.
Table<Real> covariance_of(const Model& model, Index d) {
  if (model.basis.values.empty()) {
    return row_of(table_of<Real>(model.covariances), model.covariance_of[d]);
  }
  const auto basis = table_of<Real>(model.basis);
  auto scaled = Table<Real>::filled(basis.rows, basis.cols);
  for (Index m = 0; m < basis.rows; ++m) {
    add_row(scaled, m, Real(model.spectrum(model.spectrum.rows == 1 ? 0 : d, m)), basis, m);
  }
  return packed(product(transposed(basis), scaled));
}

}  // namespace

Gaussians decode(const Model& model) {
  const Index rows = model.latent_mean.rows, columns = model.inducing_mean.rows;
  const Index m = model.inducing.rows;
  Named<Real> in = model_inputs<Real>(model);
  in["values_mean"] = table_of<Real>(model.inducing_mean);
  auto& covariances = in["values_covariance"] = Table<Real>::filled(columns, m * (m + 1) / 2);
  for (Index d = 0; d < columns; ++d) add_row(covariances, d, Real(1), covariance_of(model, d), 0);

  const Named<Real> f = evaluate(Kind::predict, in);
  Gaussians y{Matrix(rows, columns), Matrix(rows, columns)};
  for (Index n = 0; n < rows; ++n) {
    for (Index d = 0; d < columns; ++d) {
      const Real scale = model.scale[d];
      y.mean(n, d) = static_cast<double>(model.offset[d] + scale * f.at("out_mean")(n, d));
      y.variance(n, d) =
          static_cast<double>(scale * scale * (f.at("out_variance")(n, d) + noise_of(model, d)));
    }
  }
  return y;
}

}  // namespace gplvm::reference
