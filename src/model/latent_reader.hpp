// Where a row's latent comes from, and its prior's terms: the one place that knows the modes.
#pragma once

#include "model/encoder.hpp"

namespace gplvm {

/// What is known of all rows beside their data, in the back end's memory. Each may be left out.
struct SideInputs {
  LatentPrior prior;
  ConstView covariates;
  ConstView covariate_variance;
};

/// The kernel's inputs for a chunk of rows; see formulas/latents.hpp. Points have no variance.
struct ChunkLatents : Latents<const double> {
  ConstView factor;  ///< Only for a full covariance.
  ConstView divergence;
  ConstView pull;
  ConstView precision;
};

/// Reads up to `capacity` rows at a time. A result lasts until the next is read.
class LatentReader {
 public:
  LatentReader(Backend& backend, Latent mode, Index dims, const SideInputs& side, Index capacity);

  /// From the per-row arrays of a flat vector.
  ChunkLatents read(ConstView means, ConstView spreads, RowSet rows) const;
  ChunkLatents read(const EncoderPass& encoder, RowSet rows) const;

  /// Whether the inputs that it gives have variances.
  bool has_spread() const {
    return (!is_point(mode_) && dims_ > 0) || side_.covariate_variance.given();
  }
  const SideInputs& side() const { return side_; }

 private:
  ChunkLatents finish(ConstView means, RowSet rows) const;

  Backend& backend_;
  Latent mode_;
  Index dims_;
  SideInputs side_;
  Buffer<> mean_;
  Buffer<> variance_;
  Buffer<> factor_;
  Buffer<> log_spread_;
  Buffer<> divergence_;
  Buffer<> pull_;
  Buffer<> precision_;
};

/// Copies a chunk's latents into rows of host arrays, from `first`. `covariance` may be empty.
void download_latents(Backend& backend, const ChunkLatents& latents, Index first, Matrix& mean,
                      Matrix& variance, Matrix& covariance);

}  // namespace gplvm
