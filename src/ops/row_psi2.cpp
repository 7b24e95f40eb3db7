// Psi2 for each row, for callers that do their own weighting.
#include "gplvm/weighted_ops.hpp"
#include "ops/checks.hpp"
#include "ops/weighted_statistics.hpp"

namespace gplvm {
namespace {

RbfShape check_row_psi2(Backend& backend, const Latents<const double>& latents,
                        const Rbf<const double>& kernel, std::string_view name, ConstView squares) {
  const RbfShape shape = check_rbf(backend, "mean", latents, kernel);
  if (shape.inducing > kMaxWeightedInducing) {
    throw InvalidArgument(fmt::format("inducing must have at most {} rows for each row's Psi2",
                                      kMaxWeightedInducing));
  }
  require_shape(backend, name, squares, shape.rows, shape.inducing * shape.inducing);
  return shape;
}

}  // namespace

void rbf_row_psi2(Context& context, const Latents<const double>& latents,
                  const Rbf<const double>& kernel, View out) {
  Backend& backend = context.backend();
  const RbfShape shape = check_row_psi2(backend, latents, kernel, "out", out);
  const Scratch squares(backend, out.cols, shape.dims);
  backend.apply(squares.rows, squares.cols, SquaredDifferences{kernel.inducing, squares});

  const Index chunk_rows = backend.chunk_rows(std::max(out.cols, 3 * shape.dims));
  for_each_chunk(shape.rows, chunk_rows, [&](Index first, Index count) {
    const RbfChunk<double> chunk(backend, Moment::psi2, row_range(latents, first, count), kernel);
    const Scratch features(backend, count, shape.inducing);
    chunk.features(features, Layout::row_major);
    const View part = out.row_range(first, count);
    backend.multiply(
        {transposed(chunk.rate()), transposed(squares), part, Write::replace, Shortcut::none, -1});
    backend.apply(count * shape.inducing, shape.inducing, FinishRowPsi2{features, part});
  });
}

void rbf_row_psi2_vjp(Context& context, const Latents<const double>& latents,
                      const Rbf<const double>& kernel, ConstView d_out,
                      const Latents<double>& d_latents, const Rbf<double>& d_kernel) {
  Backend& backend = context.backend();
  const RbfShape shape = check_row_psi2(backend, latents, kernel, "d_out", d_out);
  check_rbf_gradients(backend, shape, "d_latents.mean", latents.variance.given(), d_latents,
                      d_kernel);

  const Scratch identity(backend, shape.inducing, shape.inducing);
  backend.fill(identity, 0);
  backend.fill(View(identity.data, identity.rows, 1, identity.stride + 1), 1);
  const RowTerms terms(backend, kernel.inducing, identity);
  KernelGradient d_kernel_sum(backend, shape.inducing, shape.dims);
  for_each_chunk(shape.rows, terms.chunk_rows(), [&](Index first, Index count) {
    const StatisticsChunk chunk(backend, kernel, identity, row_range(latents, first, count));
    const RowArray d_terms(backend, 2 * terms.pair_count(), count);
    const RowArray d_psi1(backend, shape.inducing, count);
    backend.fill(d_psi1, 0);
    backend.apply(
        terms.pair_count(), count,
        PackRowCotangents{terms.pairs(), shape.inducing, d_out.row_range(first, count), d_terms});
    terms.backward(chunk, d_terms, d_psi1,
                   {row_range(d_latents, first, count), nullptr, d_kernel_sum});
  });
  d_kernel_sum.write(backend, d_kernel);
}

}  // namespace gplvm
