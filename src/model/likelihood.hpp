// What the host needs of a likelihood.
#pragma once

#include "formulas/likelihoods/terms.hpp"
#include "gplvm/choices.hpp"
#include "gplvm/data.hpp"

namespace gplvm {

const LikelihoodTraits& traits_of(Likelihood likelihood);

/// Throws InvalidArgument unless a Student-t with them has a variance, and is not just Gaussian.
void check_degrees_of_freedom(double degrees_of_freedom);

/// Throws InvalidArgument, with its position, for an entry that the likelihood cannot produce.
void check_values(Likelihood likelihood, const Data& data, Index first_row = 0);

/// The mean and variance of y, for f with the given moments. `inputs.y` is not read.
ValueMoments predictive_moments(Likelihood likelihood, const LikelihoodInputs& inputs,
                                ValueMoments f);
/// log p(y), for the same f.
double log_predictive_density(Likelihood likelihood, const LikelihoodInputs& inputs,
                              ValueMoments f);

}  // namespace gplvm
