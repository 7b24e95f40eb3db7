#include "model/function_values.hpp"

#include <numeric>
#include <random>

#include "formulas/catalogues/latents.hpp"
#include "model/decoder.hpp"
#include "model/validation.hpp"

namespace gplvm {
namespace {

/// pairs x dims. With their mirror images, the rows have mean 0 and covariance I exactly.
Matrix matched_draws(Index dims) {
  Matrix by_dimension(dims, std::max<Index>(32, 2 * dims));
  const View all = by_dimension.view();
  const auto dot = [&](Index p, Index q) {
    return std::inner_product(all.row(p), all.row(p) + all.cols, all.row(q), 0.0) /
           static_cast<double>(all.cols);
  };
  std::mt19937_64 random(0);  // NOLINT(cert-*): predictions must repeat.
  std::normal_distribution<double> normal;
  for (double& value : by_dimension.values) value = normal(random);
  Matrix draws(all.cols, dims);
  for (Index q = 0; q < dims; ++q) {
    for (Index p = 0; p < q; ++p) {
      const double overlap = dot(p, q);
      for (Index k = 0; k < all.cols; ++k) all(q, k) -= overlap * all(p, k);
    }
    const double length = std::sqrt(dot(q, q));
    for (Index k = 0; k < all.cols; ++k) draws(k, q) = all(q, k) /= length;
  }
  return draws;
}

/// The factors G of formulas/latents.hpp: Cholesky's method, from the last dimension backwards.
Matrix factorise(ConstView covariances, Index dims) {
  Matrix factors(covariances.rows, covariances.cols);
  for (Index n = 0; n < factors.rows; ++n) {
    double* factor = factors.view().row(n);
    for (Index p = dims - 1; p >= 0; --p) {
      const auto left = [&](Index q) {
        return covariances(n, packed_index(p, q)) - covariance_of_factor(factor, dims, p, q);
      };
      const double pivot = std::sqrt(std::max(left(p), 0.0));
      for (Index q = 0; q < p && pivot > 0; ++q) factor[packed_index(p, q)] = left(q) / pivot;
      factor[packed_index(p, p)] = pivot;
    }
  }
  return factors;
}

bool any_positive(ConstView values) {
  for (Index n = 0; n < values.rows; ++n) {
    if (std::any_of(values.row(n), values.row(n) + values.cols, [](double v) { return v > 0; }))
      return true;
  }
  return false;
}

}  // namespace

Gaussians function_values(const Model& model, const RowLatents& latents, const Entries& entries,
                          Wanted wanted) {
  Backend& backend = entries.backend();
  const Index factor_dims = latents.covariance.given() ? model.latent_dim() : 0;
  const Buffer<> mean = to_device(backend, latents.mean);
  const Buffer<> variance = to_device(backend, latents.variance);
  const Buffer<> factors =
      to_device(backend, ConstView(factorise(latents.covariance, factor_dims).view()));
  const Buffer<> draws = to_device(backend, ConstView(matched_draws(mean.cols).view()));
  const Buffer<> out_mean(backend, entries.array_rows(), entries.array_cols());
  Decoder decoder(backend, model);
  const Prior& prior = decoder.prior();
  const bool spread = any_positive(latents.variance);

  const auto expectations = [&](Index first, Index count, const VisitShare& visit) {
    const Latents<const double> rows =
        row_range(Latents<const double>{mean, spread ? View(variance) : View()}, first, count);
    if (!spread || (factor_dims == 0 && prior.layout().kernel.is_plain_rbf()))
      return visit(prior.chunk(rows), 1);
    const Scratch points(backend, count, mean.cols);
    for (Index k = 0; k < 2 * draws.rows; ++k) {
      backend.apply(count, mean.cols,
                    SampleLatents{rows.mean,
                                  rows.variance,
                                  factors.row_range(first, count),
                                  factor_dims,
                                  {draws.row(k / 2), count, mean.cols, 0},
                                  k % 2 == 0 ? 1.0 : -1.0,
                                  points});
      visit(prior.chunk({points}), 0.5 / static_cast<double>(draws.rows));
    }
  };
  if (wanted == Wanted::means) {
    predict_means(decoder.coefficients().for_mean(), expectations, entries, out_mean);
    Gaussians result{backend.to_host(out_mean)};
    require_finite_result(result.mean);
    return result;
  }
  const Buffer<> out_variance(backend, entries.array_rows(), entries.array_cols());
  predict_moments(decoder.terms(), decoder.coefficients(), expectations, entries,
                  {out_mean, out_variance});
  Gaussians result{backend.to_host(out_mean), backend.to_host(out_variance)};
  require_finite_result(result.variance);
  return result;
}

}  // namespace gplvm
