#include "model/likelihood.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "formulas/catalogues/likelihoods.hpp"
#include "gplvm/error.hpp"
#include "model/data_survey.hpp"

namespace gplvm {
namespace {

constexpr std::string_view kLatentNames[] = {"point", "map", "bayesian", "full", "encoder"};

template <class Choice>
Choice parse(std::string_view what, std::string_view name, std::size_t count) {
  std::string names;
  for (std::size_t i = 0; i < count; ++i) {
    if (name == to_string(static_cast<Choice>(i))) return static_cast<Choice>(i);
    names += fmt::format("{}{}", i == 0 ? "" : ", ", to_string(static_cast<Choice>(i)));
  }
  throw InvalidArgument(fmt::format("{} must be one of {}, not '{}'", what, names, name));
}

/// The logarithm of the integral of exp(log_integrand), by the trapezoid rule. A large count makes
/// the integrand far narrower than f's own spread, so the grid first closes in on its peak.
template <class F>
double log_integral(const F& log_integrand, double low, double high, double most_spacing) {
  constexpr double kNegligible = 25;
  constexpr int kMostRounds = 60;
  std::vector<double> values;
  for (int round = 1;; ++round) {
    const auto cells = static_cast<Index>(std::clamp((high - low) / most_spacing, 48.0, 1e4));
    const double spacing = (high - low) / static_cast<double>(cells);
    const auto place = [&](Index i) { return low + spacing * static_cast<double>(i); };
    values.resize(cells + 1);
    for (Index i = 0; i <= cells; ++i) values[i] = log_integrand(place(i));
    const double peak = std::ranges::max(values);
    Index first = 0;
    Index last = cells;
    while (values[first] < peak - kNegligible) ++first;
    while (values[last] < peak - kNegligible) --last;
    const bool enclosed = first > 0 && last < cells;
    if ((enclosed && 2 * (last - first) > cells) || round == kMostRounds) {
      double total = 0;
      for (const double value : values) total += std::exp(value - peak);
      return peak + std::log(total * spacing);
    }
    std::tie(low, high) = std::pair(place(first > 0 ? first - 1 : -cells),
                                    place(last < cells ? last + 1 : 2 * cells));
  }
}

double log_normal_density(double x, ValueMoments normal) {
  return -(std::log(2 * std::numbers::pi * normal.variance) +
           (x - normal.mean) * (x - normal.mean) / normal.variance) /
         2;
}

}  // namespace

std::string_view to_string(Latent latent) { return kLatentNames[static_cast<int>(latent)]; }
std::string_view to_string(Likelihood likelihood) { return traits_of(likelihood).name; }

Latent parse_latent(std::string_view name) {
  return parse<Latent>("latent", name, std::size(kLatentNames));
}

Likelihood parse_likelihood(std::string_view name) {
  return parse<Likelihood>("likelihood", name, std::size(Likelihoods::kTraits));
}

const LikelihoodTraits& traits_of(Likelihood likelihood) {
  return Likelihoods::kTraits[static_cast<int>(likelihood)];
}

void check_degrees_of_freedom(double degrees_of_freedom) {
  if (degrees_of_freedom > 2 && degrees_of_freedom <= 1e6) return;
  throw InvalidArgument(
      fmt::format("degrees_of_freedom must be over 2 and at most 1e6, not {}", degrees_of_freedom));
}

void check_values(Likelihood likelihood, const Data& data, Index first_row) {
  if (likelihood == Likelihood::gaussian) return;
  const auto& [name, link, has_noise] = traits_of(likelihood);
  const double most = link == Link::logit ? 1 : 0x1p53;
  for_each_observed(data, [&, name = name, link = link](Index n, Index d, double y, double weight) {
    const bool allowed = link == Link::identity || (y >= 0 && y <= most && y == std::floor(y));
    if (allowed && weight == 1) return;
    throw InvalidArgument(fmt::format(
        "the {} likelihood needs {}, but there is {} at ({}, {}), counting from 0", name,
        allowed ? "weights of 0 or 1" : (link == Link::logit ? "data of 0 or 1" : "counts as data"),
        allowed ? weight : y, first_row + n, d));
  });
}

ValueMoments predictive_moments(Likelihood likelihood, const LikelihoodInputs& inputs,
                                ValueMoments f) {
  ValueMoments result{f.mean, f.variance + 1 / inputs.beta};
  Likelihoods::with(static_cast<int>(likelihood), [&]<class L> {
    constexpr Hermite<4> kRule;
    const double centre = L{inputs}.moments(f.mean).mean;
    double shift = 0;
    double squares = 0;
    for (std::size_t i = 0; i < std::size(kRule.nodes); ++i) {
      for (const double node : {kRule.nodes[i], -kRule.nodes[i]}) {
        const ValueMoments y = L{inputs}.moments(f.mean + node * std::sqrt(f.variance));
        shift += kRule.weights[i] * (y.mean - centre);
        squares += kRule.weights[i] * (y.variance + (y.mean - centre) * (y.mean - centre));
      }
    }
    result = {centre + shift, squares - shift * shift};
  });
  return result;
}

double log_predictive_density(Likelihood likelihood, const LikelihoodInputs& inputs,
                              ValueMoments f) {
  double result = log_normal_density(inputs.y, {f.mean, f.variance + 1 / inputs.beta});
  f.variance = std::max(f.variance, 1e-12);
  Likelihoods::with(static_cast<int>(likelihood), [&]<class L> {
    const L entry{inputs};
    const double reach = 8 * std::sqrt(f.variance);
    // Heavy tails keep the grid from closing in, so it must resolve the noise's own scale.
    const double spacing = L::kTraits.link == Link::identity ? 0.5 / std::sqrt(inputs.beta) : 0.5;
    result = entry.constant().value +
             log_integral([&](double x) { return entry.at(x).value + log_normal_density(x, f); },
                          f.mean - reach, f.mean + reach, spacing);
  });
  return result;
}

}  // namespace gplvm
