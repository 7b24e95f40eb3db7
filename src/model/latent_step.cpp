#include "model/latent_step.hpp"

namespace gplvm {
namespace {

/// An F with F F^T = L^-T (sum_d beta_d m_d m_d^T) L^-1.
void find_output_map(Backend& backend, const Prior& prior, const InducingPosterior& posterior,
                     bool triangular, View out) {
  const Index size = out.rows;
  const Operand unwhiten = transposed(prior.whitener());
  const Scratch root(backend, size, out.cols);
  if (!triangular) {
    backend.apply(size, root.cols, ScaleColumnsByRoot{posterior.mean(), prior.beta(), root});
    return backend.multiply({unwhiten, root, out, Write::replace, Shortcut::left_is_upper});
  }
  const Scratch half(backend, size, size);
  backend.multiply({posterior.weighted_mean(), transposed(posterior.mean()), half, Write::replace,
                    Shortcut::lower_result});
  backend.copy(half, root, Part::mirrored_lower);
  backend.multiply({unwhiten, root, half, Write::replace, Shortcut::left_is_upper});
  backend.multiply({unwhiten, transposed(half), out, Write::replace, Shortcut::left_is_upper});
  // A ridge just above rounding makes up for a rank under M.
  const Scratch trace(backend, 1, 1);
  backend.fill(trace, 1);
  backend.apply(1, size, AddTotal<double>{{}, out.data, size + 1, 1, trace.data});
  backend.apply(1, size, AddToDiagonal{out, 1e-14, trace.data});
  backend.cholesky(out);
}

}  // namespace

SharedCurvature::SharedCurvature(Backend& backend, const Prior& prior,
                                 const InducingPosterior& posterior)
    : backend_(backend),
      dims_(prior.kernel().inducing.cols),
      triangular_(2 * posterior.mean().cols > posterior.mean().rows),
      slope_map_(backend,
                 (dims_ + 1) * (triangular_ ? posterior.mean().rows : posterior.mean().cols),
                 posterior.mean().rows) {
  const Scratch output_map(backend, slope_map_.cols, slope_map_.rows / (dims_ + 1));
  find_output_map(backend, prior, posterior, triangular_, output_map);
  backend.apply(slope_map_.rows, slope_map_.cols,
                SlopeMap{output_map, prior.kernel().inducing, slope_map_});
}

Index SharedCurvature::chunk_rows() const {
  return backend_.chunk_rows(std::max(slope_map_.rows, dims_ * dims_));
}

void SharedCurvature::find(const StatisticsChunk& chunk, Index first, View out) const {
  const Index count = out.cols;
  const FeatureInputs<double> in = chunk.for_psi1.feature_inputs();
  const RowArray sums(backend_, slope_map_.rows, count);
  backend_.multiply({slope_map_, chunk.psi1.col_range(first, count), sums, Write::replace,
                     triangular_ ? Shortcut::left_is_upper : Shortcut::none, 1, dims_ + 1});
  backend_.apply(
      dims_ * divide_up(dims_, RowCurvatures::kWidth), count,
      RowCurvatures{
          {}, in.center.col_range(first, count), in.precision.col_range(first, count), sums, out});
}

void find_psi1_slopes(Backend& backend, const RbfChunk<double>& for_psi1, ConstView psi1, Index q,
                      View out) {
  const FeatureInputs<double> in = for_psi1.feature_inputs();
  backend.apply(
      out.rows, out.cols,
      Psi1Slopes{psi1, in.center.row(q), in.precision.row(q), in.inducing.col_range(q, 1), out});
}

EntryCurvature::EntryCurvature(const Tile& tile, const Prior& prior,
                               const RbfChunk<double>& for_psi1, ConstView psi1, ConstView for_mean)
    : RowArray(tile.entries.backend(), prior.kernel().inducing.cols * prior.kernel().inducing.cols,
               psi1.cols) {
  const Entries& entries = tile.entries;
  Backend& backend = entries.backend();
  const Index dims = prior.kernel().inducing.cols;
  const EntryArray weights(entries);
  const Scratch slopes(backend, dims, weights.size(),
                       round_up(weights.size(), 512) + 40);  // Skewed across cache sets.
  const RowArray derivative(backend, psi1.rows, cols);
  entries.apply(WeighEntries{tile.weights, {}, weights, prior.beta()});
  for (Index q = 0; q < dims; ++q) {
    find_psi1_slopes(backend, for_psi1, psi1, q, derivative);
    entries.to_entries(derivative, for_mean, View(slopes.row(q), weights.rows, weights.cols));
  }
  const Index cells = cols * EntryCurvatures<false>::cells(dims);
  if (entries.is_sparse()) {
    backend.apply(
        cells, entries.sharers(),
        EntryCurvatures<true>{{}, entries.pattern(), entries.sharers(), weights, slopes, *this});
  } else {
    backend.apply(cells, entries.columns(),
                  EntryCurvatures<false>{{}, {}, 0, weights, slopes, *this});
  }
}

NewtonSteps::NewtonSteps(Backend& backend, ConstView mean, const Latents<double>& gradient,
                         View curvatures)
    : RowArray(backend, mean.cols, mean.rows) {
  backend.apply(rows, cols, RaiseToTrueCurvature{gradient.variance, curvatures});
  backend.apply(rows, cols, MeanGradients{mean, gradient.mean, *this});
  backend.apply(1, cols, SolveRows{{}, curvatures, *this});
}

void LatentMover::step(RowSet rows, const Latents<const double>& latents,
                       const Latents<double>& gradient, View curvatures) const {
  const NewtonSteps steps(backend_, latents.mean, gradient, curvatures);
  backend_.apply(rows.count, means_.cols,
                 MoveLatents{rows, steps, latents.variance, gradient.variance, lengthscale_, rate_,
                             0, means_, log_variances_});
}

}  // namespace gplvm
