// The independent choices that make up a model; see docs/model.md.
#pragma once

#include <string_view>

#include "gplvm/export.hpp"

namespace gplvm {

inline constexpr int kMaxEncoderWidth = 4096;

/// What is learnt about each row's latent.
enum class Latent {
  point,     ///< A position, with no prior.
  map,       ///< The most probable position under the prior.
  bayesian,  ///< A Gaussian with a diagonal covariance.
  full,      ///< A Gaussian with a full covariance.
  encoder,   ///< The same, from a network that reads the row.
};

enum class Likelihood { gaussian, bernoulli, poisson, negative_binomial, student_t };

GPLVM_API std::string_view to_string(Latent latent);
GPLVM_API std::string_view to_string(Likelihood likelihood);
/// The inverses of to_string. They throw InvalidArgument, listing the names.
GPLVM_API Latent parse_latent(std::string_view name);
GPLVM_API Likelihood parse_likelihood(std::string_view name);

constexpr bool is_point(Latent latent) { return latent == Latent::point || latent == Latent::map; }
constexpr bool has_full_covariance(Latent latent) {
  return latent == Latent::full || latent == Latent::encoder;
}

}  // namespace gplvm
