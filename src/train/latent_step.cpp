#include "train/latent_step.hpp"

namespace gplvm {
namespace {

constexpr Index kWidestVector = 8;

}  // namespace

LatentStep::LatentStep(Bound& bound, const double* rate, double* parameters)
    : bound_(bound),
      rate_(rate),
      parameters_(parameters),
      output_map_(bound.backend(), std::min(bound.layout().columns, bound.layout().inducing_count),
                  bound.layout().inducing_count) {
  Backend& backend = bound.backend();
  const InducingPosterior& posterior = bound.posterior();
  const Index size = output_map_.cols;
  const Scratch root(backend, size, output_map_.rows);
  if (bound.layout().columns <= size) {
    backend.apply(size, root.cols, ScaleColumnsByRoot{posterior.mean(), bound.beta(), root});
  } else {
    // The ridge is far below the prior's curvature; it makes up for a rank under M.
    const Scratch trace(backend, 1, 1);
    backend.multiply({posterior.weighted_mean(), transposed(posterior.mean()), root,
                      Write::replace, Shortcut::lower_result});
    backend.fill(trace, 1);
    backend.apply(1, size, AddTotal<double>{{}, root.data, size + 1, 1, trace.data});
    backend.apply(1, size, AddToDiagonal{root, 1e-13, trace.data});
    backend.cholesky(root);
  }
  backend.multiply({transposed(root), bound.whitener(), output_map_});
}

void LatentStep::operator()(const LatentChunk& chunk) const {
  const ParameterLayout& layout = bound_.layout();
  const Index width = layout.dims * std::max(layout.inducing_count, layout.dims);
  for_each_chunk(chunk.rows.count, bound_.backend().chunk_rows(width), [&](Index first, Index count) {
    move({chunk.rows.part(first, count), row_range(chunk.latents, first, count),
          row_range(chunk.gradient, first, count)});
  });
}

void LatentStep::move(const LatentChunk& chunk) const {
  Backend& backend = bound_.backend();
  const ParameterLayout& layout = bound_.layout();
  const Index dims = layout.dims;
  const Index size = layout.inducing_count;
  const Index count = chunk.rows.count;
  const Index pitch = round_up(count, kWidestVector);

  RbfChunk<double> rows(backend, Moment::psi1, chunk.latents, bound_.kernel());
  const RowArray psi1(backend, size, count);
  const RowArray jacobian(backend, size, dims * pitch);
  const RowArray slopes(backend, output_map_.rows, dims * pitch);
  const RowArray curvatures(backend, dims * dims, count);
  const RowArray steps(backend, dims, count);
  rows.features(psi1);
  backend.apply(size * dims, pitch, Psi1Jacobian{rows.feature_inputs(), psi1, pitch, jacobian});
  backend.multiply({output_map_, jacobian, slopes});
  backend.apply(dims * dims, pitch, RowCurvatures{{}, slopes, dims, pitch, curvatures});
  backend.apply(dims, pitch, MeanGradients{chunk.latents.mean, chunk.gradient.mean, steps});
  backend.apply(1, pitch, SolveRows{{}, curvatures, steps});
  backend.apply(count, dims,
                MoveLatents{chunk.rows, steps, chunk.latents.variance, chunk.gradient.variance,
                            bound_.kernel().lengthscale.data(), rate_, layout.means(parameters_),
                            layout.log_variances(parameters_)});
}

}  // namespace gplvm
