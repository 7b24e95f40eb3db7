#include "gplvm/kernel.hpp"

#include <cmath>
#include <numbers>

#include "ops/checks.hpp"
#include "ops/kernel_form.hpp"

namespace gplvm {
namespace {

// The data are centred, and a likelihood has its own noise, so these two start small.
constexpr double kBiasVariance = 0.1;
constexpr double kWhiteVariance = 0.01;

bool varies(const KernelTerm& term) { return !term.white && !term.factors.empty(); }

}  // namespace

Kernel Kernel::with_defaults(std::string_view form,
                             std::span<const double> lengthscale_of_dimension) {
  const KernelForm parsed(form, std::ssize(lengthscale_of_dimension));
  require_range("lengthscale", as_row(lengthscale_of_dimension), Range::positive);
  const auto sharers = static_cast<double>(std::ranges::count_if(parsed.terms(), varies));
  Kernel kernel{std::string(form)};
  for (const KernelTerm& term : parsed.terms()) {
    kernel.variance.push_back(varies(term) ? 1 / sharers
                              : term.white ? kWhiteVariance
                                           : kBiasVariance);
    for (const KernelFactor& factor : term.factors) {
      const bool periodic = factor.kind == KernelFactor::Kind::periodic;
      for (const DimensionRun& run : factor.runs) {
        for (const double length : lengthscale_of_dimension.subspan(run.first, run.count)) {
          kernel.lengthscale.push_back(periodic ? 1 : length);
          if (periodic) kernel.shape.push_back(2 * std::numbers::pi * length);
        }
      }
      if (!periodic && factor.shape_count > 0) kernel.shape.push_back(1);
    }
  }
  return kernel;
}

std::vector<double> Kernel::relevance(Index dims) const {
  validate(dims);
  const KernelForm parsed(form, dims);
  double total = 0;
  for (Index t = 0; t < parsed.term_count(); ++t) {
    if (varies(parsed.terms()[t])) total += variance[t];
  }
  std::vector<double> result(dims);
  for (Index t = 0; t < parsed.term_count(); ++t) {
    if (!varies(parsed.terms()[t])) continue;
    for (const KernelFactor& factor : parsed.terms()[t].factors) {
      for (Index q = 0; q < dims; ++q) {
        const Index place = factor.place_of(q);
        if (place < 0) continue;
        result[q] = std::hypot(result[q], std::sqrt(variance[t] / total) /
                                              lengthscale[factor.first_lengthscale + place]);
      }
    }
  }
  return result;
}

void Kernel::validate(Index dims) const {
  const KernelForm parsed(form, dims);
  const auto require = [](std::string_view name, std::span<const double> values, Index size) {
    require_size(name, values, size);
    require_range(name, as_row(values), Range::positive);
  };
  require("kernel.lengthscale", lengthscale, parsed.lengthscale_count());
  require("kernel.variance", variance, parsed.term_count());
  require("kernel.shape", shape, parsed.shape_count());
}

}  // namespace gplvm
