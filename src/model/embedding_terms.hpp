// New rows' part of the bound while q(v) stays fixed, as the search for their latents needs it.
#pragma once

#include <memory>

#include "model/decoder.hpp"
#include "model/latent_step.hpp"

namespace gplvm {

/// It holds workspace.
class EmbeddingTerms {
 public:
  /// Writes each row's data term, up to a constant, with its gradient and curvature.
  using Evaluate = std::function<void(const Latents<const double>& latents, double* values,
                                      const Latents<double>& gradient, View curvatures)>;
  using Use = std::function<void(const Evaluate&)>;

  virtual ~EmbeddingTerms() = default;
  virtual Index chunk_rows() const = 0;
  /// Calls `use` with the means to evaluate the tile's rows.
  virtual void with_tile(const Tile& tile, const Use& use) const = 0;
  /// About how many evaluations cost as much as with_tile's preparations.
  virtual double steps_worth_a_tile() const { return 0.5; }
  /// Whether several strands may call with_tile at once.
  virtual bool allows_strands() const { return true; }
};

/// For rows that are all `complete`, or for any. A likelihood other than the Gaussian takes only
/// points.
std::unique_ptr<EmbeddingTerms> embedding_terms(const Model& model, Decoder& decoder,
                                                const Observations& observations, bool complete,
                                                bool at_points);

}  // namespace gplvm
