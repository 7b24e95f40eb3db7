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
};

/// Rows as a model sees them. The members are those of Model, and only the means are needed.
struct RowLatents : Latents<const double> {
  MatrixView<const double> covariance;
  MatrixView<const double> offset;

  // NOLINTBEGIN(google-explicit-constructor)
  RowLatents(const Latents<const double>& latents) : Latents(latents) {}
  RowLatents(MatrixView<const double> means, MatrixView<const double> variances = {},
             MatrixView<const double> covariances = {}, MatrixView<const double> offsets = {})
      : Latents{means, variances}, covariance(covariances), offset(offsets) {}
  // NOLINTEND(google-explicit-constructor)

  RowLatents row_range(Index first, Index count) const {
    return {mean.row_range(first, count), variance.row_range(first, count),
            covariance.row_range(first, count), offset.row_range(first, count)};
  }
};

/// RowLatents that own their memory.
struct Embedding {
  Matrix mean;
  Matrix variance;
  Matrix covariance;
  Matrix offset;

  RowLatents as_latents() const {
    return {mean.view(), variance.view(), covariance.view(), offset.view()};
  }
};

inline RowLatents training_latents(const Model& model) {
  return {model.latent_mean.view(), model.latent_variance.view(), model.latent_covariance.view(),
          model.row_offset.view()};
}

/// The latents of rows that the model need not have seen, each with its own holes. Unless they have
/// times, a row's result does not depend on the other rows, and an empty row gets the prior.
GPLVM_API Embedding transform(Context& context, const Model& model, const Data& data);

/// Means alone take far less work than variances, which are then left empty.
enum class Wanted { means_and_variances, means };

/// Every column of each latent, N x D. Leave the latents' variance out for points. Here and below,
/// a predictive variance includes the latent's uncertainty and the noise.
GPLVM_API Gaussians decode(Context& context, const Model& model, const RowLatents& latents,
                           Wanted wanted = Wanted::means_and_variances);

struct Position {
  Index row;  ///< Of the latents.
  Index column;
};

/// Only the given entries, in their order: positions x 1.
GPLVM_API Gaussians predict(Context& context, const Model& model, const RowLatents& latents,
                            std::span<const Position> positions);

/// The table, N x D, with its holes predicted from its rows' latents. Observed entries come back
/// unchanged, with variance zero.
GPLVM_API Gaussians impute(Context& context, const Model& model, const RowLatents& latents,
                           const Data& data, Wanted wanted = Wanted::means_and_variances);

struct Score {
  Index entries = 0;
  double rmse = 0;
  /// Negative log predictive density, entry by entry.
  double nlpd_per_entry = 0;
  double nlpd_per_row = 0;  ///< Over the rows that have an entry.
};

/// How well the latents predict the observed entries of `data`. With latents from transform on the
/// same data this is a reconstruction error; with others' it is a test of held-out entries.
GPLVM_API Score score(Context& context, const Model& model, const RowLatents& latents,
                      const Data& data);

}  // namespace gplvm
