#include "train/latent_step.hpp"

namespace gplvm {
namespace {

constexpr Index kWidestVector = 8;

}  // namespace

LatentStep::LatentStep(Bound& bound, const double* rate, double* parameters)
    : bound_(bound),
      rate_(rate),
      parameters_(parameters),
      slope_map_(bound.backend(),
                 (bound.layout().dims + 1) *
                     (is_triangular() ? bound.layout().inducing_count : bound.layout().columns),
                 bound.layout().inducing_count) {
  const Scratch output_map(bound.backend(), slope_map_.cols,
                           slope_map_.rows / (bound.layout().dims + 1));
  find_output_map(output_map);
  bound.backend().apply(slope_map_.rows, slope_map_.cols,
                        SlopeMap{output_map, bound.kernel().inducing, slope_map_});
}

void LatentStep::find_output_map(View out) const {
  Backend& backend = bound_.backend();
  const InducingPosterior& posterior = bound_.posterior();
  const Index size = out.rows;
  const Scratch root(backend, size, out.cols);
  if (!is_triangular()) {
    backend.apply(size, root.cols, ScaleColumnsByRoot{posterior.mean(), bound_.beta(), root});
    backend.multiply(
        {transposed(bound_.whitener()), root, out, Write::replace, Shortcut::left_is_upper});
  } else {
    const Scratch half(backend, size, size);
    const Operand unwhiten = transposed(bound_.whitener());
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
}

void LatentStep::operator()(const LatentChunk& chunk) const {
  Backend& backend = bound_.backend();
  const ParameterLayout& layout = bound_.layout();
  const Index dims = layout.dims;
  const Index chunk_rows = backend.chunk_rows(std::max(slope_map_.rows, dims * dims));
  for_each_chunk(chunk.rows.count, chunk_rows, [&](Index first, Index count) {
    const Index padded = round_up(count, kWidestVector);
    const Latents<const double> latents = row_range(chunk.values.latents, first, count);
    const Latents<const double> gradient = row_range(chunk.gradient, first, count);
    const FeatureInputs<double> in = chunk.values.for_psi1.feature_inputs();
    const RowArray sums(backend, slope_map_.rows, padded);
    const RowArray curvatures(backend, dims * dims, padded);
    const RowArray steps(backend, dims, padded);

    backend.multiply({slope_map_, chunk.values.psi1.col_range(first, padded), sums, Write::replace,
                      is_triangular() ? Shortcut::left_is_upper : Shortcut::none, 1, dims + 1});
    backend.apply(dims * divide_up(dims, RowCurvatures::kWidth), padded,
                  RowCurvatures{{},
                                in.center.col_range(first, padded),
                                in.precision.col_range(first, padded),
                                sums,
                                curvatures});
    backend.apply(dims, padded, MeanGradients{latents.mean, gradient.mean, steps});
    backend.apply(1, padded, SolveRows{{}, curvatures, steps});
    backend.apply(count, dims,
                  MoveLatents{chunk.rows.part(first, count), steps, latents.variance,
                              gradient.variance, bound_.kernel().lengthscale.data(), rate_,
                              layout.means(parameters_), layout.log_variances(parameters_)});
  });
}

}  // namespace gplvm
