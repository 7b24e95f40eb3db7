// New rows' part of the bound while q(v) stays fixed, as the search for their latents needs it.
#pragma once

#include <memory>

#include "model/decoder.hpp"
#include "model/latent_step.hpp"

namespace gplvm {

/// The data terms of one tile's rows. It holds workspace.
class EmbeddingTerms {
 public:
  virtual ~EmbeddingTerms() = default;
  /// Writes each row's term, up to a constant, with its gradient and curvature.
  virtual void evaluate(const Latents<const double>& latents, double* values,
                        const Latents<double>& gradient, View curvatures) const = 0;
};

/// A likelihood other than the Gaussian takes only points.
std::unique_ptr<EmbeddingTerms> embedding_terms(const Model& model, Decoder& decoder,
                                                const Tile& tile);

}  // namespace gplvm
