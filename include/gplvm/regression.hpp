// Gaussian process regression, exact or with inducing inputs.
#pragma once

#include <variant>

#include "gplvm/exact_gp.hpp"
#include "gplvm/fit.hpp"

namespace gplvm {

/// A sparse fit is a GPLVM whose only inputs are covariates, so save_model takes it.
using RegressionModel = std::variant<ExactGp, Model>;

struct GPLVM_API Regression {
  RegressionModel model;
  /// The log marginal likelihood, or a sparse fit's bound on it: total nats, in the outputs' units.
  double objective = 0;
  FitSummary summary;

  const Kernel& kernel() const;
  /// Of the standardised outputs, as the kernel's variances are.
  std::vector<double> noise_variance() const;
};

/// `inputs` is N x C; give their variances only if they are uncertain. The options' latent_dim and
/// latent are not read, nor is scale_per_column for counts and bits. A list in `start` may hold one
/// value for all. Method::automatic is exact where that applies and N is at most kMostRowsForExact.
GPLVM_API Regression fit_regression(const Latents<const double>& inputs, const Data& outputs,
                                    const FitOptions& options = {});

inline constexpr Index kMostRowsForExact = 5000;

/// Predicts from either kind of fit. The context must outlive it.
class GPLVM_API Regressor {
 public:
  Regressor(Context& context, RegressionModel model);

  /// points x D
  Matrix mean(const Latents<const double>& points) const;
  /// Only a sparse fit takes uncertain points, and only a Gaussian one can leave the noise out.
  Gaussians predict(const Latents<const double>& points, Noise noise = Noise::included) const;
  /// For covariances and draws. Throws InvalidArgument if the fit is sparse.
  const ExactPosterior& exact() const;

 private:
  Context& context_;
  std::variant<ExactPosterior, Model> model_;
};

}  // namespace gplvm
