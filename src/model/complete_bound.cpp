#include "model/complete_bound.hpp"

namespace gplvm {

CompleteBound::CompleteBound(const BoundSetting& setting)
    : ClosedFormBound(
          setting, setting.layout.inducing_count,
          setting.layout.inducing_count * (setting.layout.inducing_count + setting.layout.columns)),
      posterior_(backend_, layout_.inducing_count, layout_.columns, prior_.beta(),
                 layout_.noise_count == 1) {}

Statistics<double> CompleteBound::split(double* statistics) const {
  const Index size = layout_.inducing_count;
  return {{statistics, size, size}, {statistics + size * size, size, layout_.columns}};
}

void CompleteBound::set_optimal(double* statistics) { posterior_.set_optimal(split(statistics)); }

void CompleteBound::expected_errors(const PlainErrors& plain, double* out) {
  posterior_.expected_errors(split(statistics().data), plain, out);
}

void CompleteBound::pass(bool collecting, double* d_globals, const OnChunk& on_chunk) {
  const Index size = layout_.inducing_count;
  const Statistics<double> value = split(statistics().data);
  std::optional<StatisticsSum> sum;
  if (collecting) sum.emplace(backend_, prior_.whitener(), layout_.columns);
  const auto for_each = [&](auto visit) {
    for_each_collected_chunk([&](const Rows& rows) {
      if (collecting) add_plain_sums(rows);
      visit(rows, StatisticsChunk(backend_, prior_.kernel(), prior_.whitener(), rows.latents,
                                  rows.tile.y));
    });
    if (!collecting) return;
    sum->finish(value);
    workers_.sum(statistics());
    finish_collecting();
  };
  if (!d_globals)
    return for_each([&](const Rows&, const StatisticsChunk& chunk) { sum->add(chunk); });

  const Scratch square(backend_, size, size);
  posterior_.gradient_of_a(square);
  RbfGradientSum d_kernel(backend_, size, layout_.dims);
  StatisticsVjp vjp(backend_, prior_.whitener(), {square, posterior_.weighted_mean()});
  for_each([&](const Rows& rows, const StatisticsChunk& chunk) {
    const LatentGradients gradient(backend_, rows.latents);
    vjp.add(chunk, {gradient, nullptr, d_kernel}, {}, sum ? &*sum : nullptr);
    on_chunk({rows.set, rows.tile, chunk, gradient});
  });
  vjp.whitening_cotangent({value.a, value.b}, square);
  finish_gradient(square, d_kernel, d_globals);
}

void CompleteBound::svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                             double* d_globals) {
  set_optimal(average());
  const SharedCurvature curvature(backend_, prior_, posterior_);
  const LatentMover mover(backend_, prior_, &clock->latent_rate, layout_.means(parameters),
                          layout_.log_variances(parameters));
  collect_and_backward(batch, d_globals, [&](const LatentChunk& chunk) {
    for_each_chunk(chunk.rows.count, curvature.chunk_rows(), [&](Index first, Index count) {
      const RowArray curvatures(backend_, layout_.dims * layout_.dims, count);
      curvature.find(chunk.values, first, curvatures);
      mover.step(chunk.rows.part(first, count), row_range(chunk.values.latents, first, count),
                 row_range(chunk.gradient, first, count), curvatures);
    });
  });
}

}  // namespace gplvm
