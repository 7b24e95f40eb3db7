// Kernels as their textbook formulas, in long double. It shares only the parsed form with the
// library.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "ops/kernel_form.hpp"
#include "reference/table.hpp"

namespace gplvm::reference {

inline Real kernel_factor(const KernelForm& form, const KernelFactor& factor,
                          const Real* parameters, const Real* x, const Real* z) {
  Real total = 0;
  for (Index q = 0; q < form.dims(); ++q) {
    const Index place = factor.place_of(q);
    if (place < 0) continue;
    Real term = (x[q] - z[q]) * (x[q] - z[q]);
    if (factor.name == "linear") term = x[q] * z[q];
    if (factor.name == "periodic") {
      const Real period = parameters[factor.first_shape + place];
      term = std::pow(std::sin(std::numbers::pi_v<Real> * (x[q] - z[q]) / period), 2);
    }
    total += term / std::pow(parameters[factor.first_lengthscale + place], 2);
  }
  if (factor.name == "linear") return total;
  if (factor.name == "periodic") return std::exp(-2 * total);
  if (factor.name == "rbf") return std::exp(-total / 2);
  const Real r = std::sqrt(total);
  if (factor.name == "matern12") return std::exp(-r);
  if (factor.name == "matern32") return (1 + std::sqrt(3.0L) * r) * std::exp(-std::sqrt(3.0L) * r);
  if (factor.name == "matern52") {
    return (1 + std::sqrt(5.0L) * r + 5 * r * r / 3) * std::exp(-std::sqrt(5.0L) * r);
  }
  const Real alpha = parameters[factor.first_shape];
  return std::pow(1 + total / (2 * alpha), -alpha);
}

/// `same` says that x and z are one point, and not two at one place.
inline Real kernel_value(const KernelForm& form, const Real* parameters, const Real* x,
                         const Real* z, bool same) {
  Real sum = 0;
  for (const KernelTerm& term : form.terms()) {
    Real product = term.white && !same ? 0 : parameters[term.variance];
    for (const KernelFactor& factor : term.factors) {
      product *= kernel_factor(form, factor, parameters, x, z);
    }
    sum += product;
  }
  return sum;
}

/// Between two Gaussian windows, or between a point x and a window z.
inline Real window_value(Index dims, const Real* parameters, const Real* x, bool x_is_window,
                         const Real* z) {
  Real product = parameters[dims];
  for (Index q = 0; q < dims; ++q) {
    const Real spread = parameters[q] * parameters[q] + std::exp(2 * z[dims + q]) +
                        (x_is_window ? std::exp(2 * x[dims + q]) : 0);
    product *= parameters[q] / std::sqrt(spread) * std::exp(-std::pow(x[q] - z[q], 2) / spread / 2);
  }
  return product;
}

/// The derivative at zero, from central differences with their leading error taken out.
template <class Function>
double extrapolated_slope(Function at, Real step = 1e-4) {
  const auto slope = [&](Real size) { return (at(size) - at(-size)) / (2 * size); };
  return static_cast<double>((4 * slope(step / 2) - slope(step)) / 3);
}

}  // namespace gplvm::reference
