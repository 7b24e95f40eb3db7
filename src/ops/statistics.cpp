#include "ops/statistics.hpp"

#include "ops/checks.hpp"

namespace gplvm {
namespace {

constexpr double kExpm1 = 1;

void whiten(Backend& backend, ConstView whitener, Operand in, View out) {
  backend.multiply({whitener, in, out, Write::replace, Shortcut::left_is_lower});
}

void whiten_transposed(Backend& backend, ConstView whitener, Operand in, View out) {
  backend.multiply({transposed(whitener), in, out, Write::replace, Shortcut::left_is_upper});
}

/// An array of a chunk times its rows' weights, which is the array itself when there are none.
class Weighted {
 public:
  Weighted(Backend& backend, const StatisticsChunk& chunk, ConstView array)
      : storage_(backend, chunk.weights ? array.rows : 0, array.cols),
        view(chunk.weights ? ConstView(storage_) : array) {
    if (chunk.weights)
      backend.apply(array.rows, array.cols, ScaleColumns{array, chunk.weights, storage_});
  }

 private:
  RowArray<> storage_;

 public:
  const ConstView view;
};

}  // namespace

StatisticsChunk::StatisticsChunk(Backend& on, const Rbf<const double>& kernel, ConstView whitener,
                                 const Latents<const double>& row_latents, ConstView row_values,
                                 const double* row_weights)
    : backend(on),
      latents(row_latents),
      y(row_values),
      weights(row_weights),
      for_psi1(std::in_place, backend, Moment::psi1, latents, kernel, weights),
      for_psi2(std::in_place, backend, Moment::psi2, latents, kernel, weights),
      storage(backend, 2 * whitener.rows + 1, latents.mean.rows),
      psi0(storage.row(2 * whitener.rows)),
      psi1(storage.row_range(0, whitener.rows)),
      features(storage.row_range(whitener.rows, whitener.rows)),
      whitened(backend, whitener.rows, latents.mean.rows) {
  backend.apply(1, storage.cols,
                Fill<double>{storage.row_range(2 * whitener.rows, 1), 0, kernel.signal_variance});
  for_psi1->features(storage.row_range(0, whitener.rows));
  for_psi2->features(storage.row_range(whitener.rows, whitener.rows));
  whiten(backend, whitener, features, whitened);
}

StatisticsChunk::StatisticsChunk(Backend& on, const KernelView& kernel, ConstView whitener,
                                 ConstView row_points, ConstView row_values)
    : backend(on),
      latents{row_points},
      y(row_values),
      points(std::in_place, backend, kernel, row_points),
      storage(backend, 0, 0),
      psi0(points->diagonal()),
      psi1(points->features()),
      features(psi1),
      whitened(backend, whitener.rows, row_points.rows) {
  whiten(backend, whitener, features, whitened);
}

void StatisticsChunk::backward_at_points(ConstView d_psi1, View d_features,
                                         ChunkGradients<double>& out) const {
  if (out.weights) {  // A row's term is quadratic in H, and linear in the rest.
    const View values(out.weights, 1, psi1.cols);
    backend.fill(values, 0);
    backend.apply(psi1.rows, psi1.cols, AddColumnDots{{}, d_features, psi1, values.data});
    backend.copy(values, values, Part::all, 0.5);
    backend.apply(psi1.rows, psi1.cols, AddColumnDots{{}, d_psi1, psi1, values.data});
    backend.apply(
        1, psi1.cols,
        AddColumnDots{{}, {out.psi0_cotangent, 1, psi1.cols}, {psi0, 1, psi1.cols}, values.data});
  }
  backend.apply(psi1.rows, psi1.cols, Combine{1, d_features, 1, d_psi1, d_features});
  points->backward(d_features, out.psi0_cotangent, out.latents.mean, out.started, out.kernel);
}

void StatisticsChunk::backward(ConstView d_psi1, ChunkGradients<double>& out) const {
  for_psi1->backward({Layout::feature_major, psi1, d_psi1}, out);
  if (!out.psi0_cotangent) return;
  backend.apply(1, psi1.cols,
                AddTotal<double>{{}, out.psi0_cotangent, 1, 1, out.kernel.signal_variance});
}

StatisticsSum::StatisticsSum(Backend& backend, ConstView whitener, Index columns)
    : Zeros(backend, 1, size_for(whitener.rows, columns)),
      backend_(backend),
      whitener_(whitener),
      gram_(data, whitener.rows, whitener.rows),
      remainder_(data + gram_.size(), whitener.rows, whitener.rows),
      projection_(data + 2 * gram_.size(), whitener.rows, columns) {}

void StatisticsSum::add_products(const StatisticsChunk& chunk) {
  backend_.multiply({Weighted(backend_, chunk, chunk.psi1).view, chunk.y, projection_, Write::add});
  backend_.multiply({Weighted(backend_, chunk, chunk.whitened).view, transposed(chunk.whitened),
                     gram_, Write::add, Shortcut::lower_result});
}

void StatisticsSum::add(const StatisticsChunk& chunk) {
  add_products(chunk);
  if (chunk.latents.variance.given()) {
    backend_.run(PairSums<double>{chunk.for_psi2->pair_inputs(chunk.features, kExpm1), remainder_});
  }
}

void StatisticsSum::finish(const Statistics<double>& out) {
  backend_.copy(remainder_, out.a, Part::mirrored_lower);
  whiten(backend_, whitener_, out.a, remainder_);
  backend_.multiply({whitener_, transposed(remainder_), gram_, Write::add, Shortcut::lower_result});
  backend_.copy(gram_, out.a, Part::mirrored_lower);
  whiten(backend_, whitener_, projection_, out.b);
}

void chol_gradient(Backend& backend, ConstView whitener, ConstView x, View d_chol) {
  whiten_transposed(backend, whitener, x, d_chol);
  backend.copy(d_chol, d_chol, Part::lower, -1);
}

StatisticsVjp::StatisticsVjp(Backend& backend, ConstView whitener,
                             const Statistics<const double>& d_out)
    : backend_(backend),
      d_b_(d_out.b),
      d_a_doubled_(backend, whitener.rows, whitener.rows),
      d_features_map_(backend, whitener.rows, whitener.rows),
      pair_cotangent_(backend, whitener.rows, whitener.rows),
      d_projection_(backend, whitener.rows, d_out.b.cols) {
  backend.copy(d_out.a, d_a_doubled_, Part::sum_with_transpose);
  whiten_transposed(backend, whitener, d_a_doubled_, d_features_map_);
  whiten_transposed(backend, whitener, transposed(d_features_map_), pair_cotangent_);
  whiten_transposed(backend, whitener, d_out.b, d_projection_);
}

void StatisticsVjp::add(const StatisticsChunk& chunk, ChunkGradients<double> out, View d_y,
                        StatisticsSum* sum) {
  if (sum) sum->add_products(chunk);
  if (d_y.given()) {
    backend_.multiply({transposed(Weighted(backend_, chunk, chunk.psi1).view), d_projection_, d_y});
  }
  const RowArray d_psi1(backend_, chunk.psi1.rows, chunk.y.rows);
  backend_.multiply({d_projection_, transposed(chunk.y), d_psi1});
  add_given(chunk, d_psi1, out, sum ? sum->remainder_ : View());
}

void StatisticsVjp::add_given(const StatisticsChunk& chunk, ConstView d_psi1,
                              ChunkGradients<double> out, View remainder) const {
  const RowArray cotangent(backend_, d_psi1.rows, d_psi1.cols);
  backend_.multiply({d_features_map_, chunk.whitened, cotangent});
  if (chunk.points) return chunk.backward_at_points(d_psi1, cotangent, out);
  chunk.backward(d_psi1, out);
  if (chunk.latents.variance.given()) {
    chunk.for_psi2->backward_through_pairs(chunk.features, kExpm1, pair_cotangent_, cotangent, out,
                                           remainder);
  } else {
    chunk.for_psi2->backward({Layout::feature_major, chunk.features, cotangent}, out);
  }
}

void StatisticsVjp::whitening_cotangent(const Statistics<const double>& value, View x) {
  backend_.multiply({d_a_doubled_, value.a, x});
  backend_.multiply({d_b_, transposed(value.b), x, Write::add});
}

namespace {

RbfShape check_statistics(Backend& backend, const Latents<const double>& latents,
                          const Rbf<const double>& kernel,
                          const StatisticsInputs<const double>& inputs) {
  const RbfShape shape = check_rbf(backend, "mean", latents, kernel);
  if (inputs.y.cols < 1) throw InvalidArgument("y must have at least one column");
  require_shape(backend, "y", inputs.y, shape.rows, inputs.y.cols);
  allow_size(backend, "weights", inputs.weights, shape.rows);
  check_chol(backend, inputs.chol, shape.inducing);
  return shape;
}

template <class T>
void require_statistics(const Backend& backend, std::string_view name, const Statistics<T>& values,
                        Index inducing, Index columns) {
  require_shape(backend, fmt::format("{}.a", name), values.a, inducing, inducing);
  require_shape(backend, fmt::format("{}.b", name), values.b, inducing, columns);
}

template <class Visit>
void for_each_statistics_chunk(Backend& backend, Index strands, const Rbf<const double>& kernel,
                               ConstView whitener, const Latents<const double>& latents,
                               const StatisticsInputs<const double>& inputs, Visit visit) {
  const Index width = std::max(whitener.rows, 3 * latents.mean.cols);
  for_each_chunk_in_strands(
      backend, strands, latents.mean.rows, width, [&](Index strand, Index first, Index count) {
        visit(strand,
              StatisticsChunk{backend, kernel, whitener, row_range(latents, first, count),
                              inputs.y.row_range(first, count),
                              offset_or_null(inputs.weights.data(), first)},
              first, count);
      });
}

}  // namespace

void rbf_statistics(Context& context, const Latents<const double>& latents,
                    const Rbf<const double>& kernel, const StatisticsInputs<const double>& inputs,
                    const Statistics<double>& out) {
  Backend& backend = context.backend();
  const RbfShape shape = check_statistics(backend, latents, kernel, inputs);
  require_statistics(backend, "out", out, shape.inducing, inputs.y.cols);

  const Scratch whitener(backend, shape.inducing, shape.inducing);
  backend.invert_lower(inputs.chol, whitener);
  const Index strands =
      backend.strands_for(shape.rows, StatisticsSum::size_for(shape.inducing, inputs.y.cols));
  PerStrand<StatisticsSum> sums(strands, backend, ConstView(whitener), inputs.y.cols);
  for_each_statistics_chunk(
      backend, strands, kernel, whitener, latents, inputs,
      [&](Index strand, const StatisticsChunk& chunk, Index, Index) { sums[strand].add(chunk); });
  sums.join().finish(out);
}

void rbf_statistics_vjp(Context& context, const Latents<const double>& latents,
                        const Rbf<const double>& kernel,
                        const StatisticsInputs<const double>& inputs,
                        const Statistics<const double>& out, const Statistics<const double>& d_out,
                        const Latents<double>& d_latents, const Rbf<double>& d_kernel,
                        const StatisticsInputs<double>& d_inputs) {
  Backend& backend = context.backend();
  const RbfShape shape = check_statistics(backend, latents, kernel, inputs);
  const Index size = shape.inducing;
  require_statistics(backend, "d_out", d_out, size, inputs.y.cols);
  check_rbf_gradients(backend, shape, "d_latents.mean", latents.variance.given(), d_latents,
                      d_kernel);
  allow_shape(backend, "d_inputs.y", d_inputs.y, shape.rows, inputs.y.cols);
  allow_size(backend, "d_inputs.weights", d_inputs.weights, shape.rows);
  allow_shape(backend, "d_inputs.chol", d_inputs.chol, size, size);
  if (d_inputs.chol.given()) require_statistics(backend, "out", out, size, inputs.y.cols);

  const Scratch whitener(backend, size, size);
  backend.invert_lower(inputs.chol, whitener);
  const Index strands = backend.strands_for(shape.rows, size * size);
  PerStrand<KernelGradient> d_kernel_sums(strands, backend, size, shape.dims);
  StatisticsVjp vjp(backend, whitener, d_out);
  for_each_statistics_chunk(
      backend, strands, kernel, whitener, latents, inputs,
      [&](Index strand, const StatisticsChunk& chunk, Index first, Index count) {
        vjp.add(chunk,
                {row_range(d_latents, first, count), offset_or_null(d_inputs.weights.data(), first),
                 d_kernel_sums[strand]},
                d_inputs.y.row_range(first, count), nullptr);
      });
  d_kernel_sums.join().write(backend, d_kernel);

  if (d_inputs.chol.given()) {
    const Scratch x(backend, size, size);
    vjp.whitening_cotangent(out, x);
    chol_gradient(backend, whitener, x, d_inputs.chol);
  }
}

}  // namespace gplvm
