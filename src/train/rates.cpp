#include "train/rates.hpp"

#include <algorithm>
#include <cmath>

#include "model/encoder.hpp"
#include "model/likelihood.hpp"

namespace gplvm {

bool has_own_units(Index q, const RowFacts& facts, const FitOptions& options) {
  return q >= options.latent_dim || facts.prior_mean.given() || facts.prior_variance.given() ||
         options.start.latent_mean.given();
}

double spread_of_column(const Matrix& values, Index column) {
  const auto rows = static_cast<double>(values.rows);
  double mean = 0;
  double squares = 0;
  for (Index i = 0; i < values.rows; ++i) mean += (values(i, column) - values(0, column)) / rows;
  for (Index i = 0; i < values.rows; ++i)
    squares += std::pow(values(i, column) - values(0, column) - mean, 2);
  return squares > 0 ? std::sqrt(squares / rows) : 1;
}

std::vector<double> global_rates(const Model& start, const RowFacts& facts,
                                 const FitOptions& options) {
  const ParameterLayout layout = layout_of(start);
  const Frozen& frozen = options.frozen;
  std::vector<double> rates(layout.global_count(), 1);
  for (Index q = 0; q < layout.inputs(); ++q) {
    const double unit = has_own_units(q, facts, options) ? spread_of_column(start.inducing, q) : 1;
    for (Index m = 0; m < layout.inducing_count; ++m) layout.inducing(rates.data())(m, q) = unit;
  }
  if (layout.encoder.size() > 0)
    write_encoder_rates(layout.encoder, rates.data() + layout.first_weight());

  const auto hold = [&](bool held, Index first, Index end) {
    if (held) std::fill(rates.begin() + first, rates.begin() + end, 0);
  };
  hold(frozen.inducing, 0, layout.first_lengthscale());
  hold(frozen.kernel, layout.first_lengthscale(), layout.first_weight());
  hold(frozen.latents, layout.first_weight(), layout.first_noise());
  hold(frozen.noise || !traits_of(start.likelihood).has_noise, layout.first_noise(),
       layout.global_count());
  return rates;
}

}  // namespace gplvm
