#pragma once

#include "model/decoder.hpp"
#include "model/latent_reader.hpp"

namespace gplvm {

/// Where the search for a new row's latent may start: the prior, and evenly spaced training
/// latents.
class Candidates {
 public:
  static constexpr Index kMost = 2048;

  Candidates(Backend& backend, const Model& model, Decoder& decoder);
  /// Writes, for each row of the tile, the candidate whose prediction fits it best.
  void choose(const Tile& tile, bool complete, const LatentPrior& prior, RowSet rows, View mean,
              View log_variance) const;

 private:
  Backend& backend_;
  const double* beta_;  // Null for counts and bits.
  Index count_;
  Buffer<> mean_;
  Buffer<> variance_;
  Buffer<> costs_;  // The prior's, and then those with the normalisers of a complete row.
  ConstView for_mean_;
  Buffer<> psi1_;
  Buffer<> normalisers_;  // Negated. For real values, half the squared predictions.
};

}  // namespace gplvm
