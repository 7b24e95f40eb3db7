// The amortised posterior: a network with two hidden layers from a row, with zeros in its holes, to
// its latent. A linear path around the layers lets it start as PCA.
#pragma once

#include <random>
#include <vector>

#include "formulas/catalogues/latents.hpp"
#include "model/parameters.hpp"
#include "model/tile_values.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {

/// `directions`, D x Q, give the starting means, and every variance starts as `variance`.
std::vector<double> starting_encoder(const EncoderLayout& layout, const Matrix& directions,
                                     double variance, std::mt19937_64& random);
/// How far Adam should move each weight, relative to the other globals.
void write_encoder_rates(const EncoderLayout& layout, double* rates);

/// One chunk's way through the network. It holds workspace.
class EncoderPass {
 public:
  EncoderPass(const EncoderLayout& layout, const double* weights, const Tile& tile);

  void write_latents(const LatentPrior& prior, RowSet rows, View mean, View factor) const;
  /// Overwrites `d_outputs`, which is outputs x rows, and adds to `d_weights`.
  void backward(View d_outputs, double* d_weights) const;

 private:
  Backend& backend_;
  EncoderLayout layout_;
  EncoderWeights<const double> weights_;
  const Tile& tile_;
  ComparableValues values_;
  RowArray<> first_;  // The first layer, and then the linear path.
  RowArray<> second_;
  RowArray<> outputs_;
};

}  // namespace gplvm
