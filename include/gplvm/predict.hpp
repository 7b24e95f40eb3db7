// Using a fitted model. Arguments and results are in host memory and in the data's own units; the
// context says where the work is done. None of these changes the model.
#pragma once

#include <span>
#include <vector>

#include "gplvm/context.hpp"
#include "gplvm/data.hpp"
#include "gplvm/export.hpp"
#include "gplvm/model.hpp"
#include "gplvm/ops.hpp"

namespace gplvm {

/// Independent Gaussians, one per element.
struct Gaussians {
  Matrix mean;
  Matrix variance;

  Latents<const double> as_latents() const { return {mean.view(), variance.view()}; }
};

inline Latents<const double> training_latents(const Model& model) {
  return {model.latent_mean.view(), model.latent_variance.view()};
}

/// The latents, N x Q, of rows that the model need not have seen, each with its own holes. A row's
/// result does not depend on the other rows, and an empty row gets the prior.
GPLVM_API Gaussians transform(Context& context, const Model& model, const Data& data);

/// Every column of each latent, N x D. Leave the latents' variance out for points. Here and below,
/// a predictive variance includes the latent's uncertainty and the noise.
GPLVM_API Gaussians decode(Context& context, const Model& model,
                           const Latents<const double>& latents);

struct Position {
  Index row;  ///< Of the latents.
  Index column;
};

/// Only the given entries, in their order: positions x 1.
GPLVM_API Gaussians predict(Context& context, const Model& model,
                            const Latents<const double>& latents,
                            std::span<const Position> positions);

/// The table, N x D, with its holes predicted from its rows' latents. Observed entries come back
/// unchanged, with variance zero.
GPLVM_API Gaussians impute(Context& context, const Model& model,
                           const Latents<const double>& latents, const Data& data);

struct Score {
  Index entries = 0;
  double rmse = 0;
  /// Negative log predictive density, each entry under its own Gaussian.
  double nlpd_per_entry = 0;
  double nlpd_per_row = 0;  ///< Over the rows that have an entry.
};

/// How well the latents predict the observed entries of `data`. With latents from transform on the
/// same data this is a reconstruction error; with others' it is a test of held-out entries.
GPLVM_API Score score(Context& context, const Model& model, const Latents<const double>& latents,
                      const Data& data);

}  // namespace gplvm
