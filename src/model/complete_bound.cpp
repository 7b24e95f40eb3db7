#include "model/complete_bound.hpp"

namespace gplvm {
namespace {

std::optional<Index> private_values(const ParameterLayout& layout) {
  if (!layout.kernel.is_plain_rbf()) return {};
  return StatisticsSum::size_for(layout.inducing_count, layout.columns);
}

}  // namespace

CompleteBound::CompleteBound(const BoundSetting& setting)
    : ClosedFormBound(
          setting, setting.layout.inducing_count,
          setting.layout.inducing_count * (setting.layout.inducing_count + setting.layout.columns),
          private_values(setting.layout)),
      posterior_(backend_, layout_.inducing_count, layout_.columns, prior_.beta(),
                 layout_.noise_count == 1),
      links_(to_device(backend_, has_spread() && !layout_.kernel.is_plain_rbf()
                                     ? list_gather_links(layout_.kernel)
                                     : std::vector<GatherLink>())) {}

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
  PerStrand<StatisticsSum> sums(collecting ? strand_count() : 0, backend_, prior_.whitener(),
                                layout_.columns);
  std::optional<AffineStatistics> affine;
  if (links_.cols > 0)
    affine.emplace(backend_, prior_.kernel(), links_, prior_.whitener(), layout_.columns);
  const auto chunk_of = [&](const Rows& rows) {
    if (!affine) return prior_.chunk(rows.latents, rows.tile.y);
    return StatisticsChunk(backend_, affine->rbf(), prior_.whitener(), rows.latents, rows.tile.y);
  };
  const auto add_rest = [&](const Rows& rows, const StatisticsChunk& chunk,
                            ChunkGradients<double>* out) {
    const RowArray psi0(backend_, 1, rows.set.count);
    if (affine) affine->add(chunk, psi0.data, out);
    if (collecting) add_plain_sums(rows, affine ? psi0.data : chunk.psi0);
  };
  const auto finish_sums = [&] {
    sums.join().finish(value);
    if (affine) affine->add_to(value);
    workers_.sum(statistics());
    finish_collecting();
  };
  if (!d_globals) {
    for_each_collected_chunk([&](const Rows& rows) {
      const StatisticsChunk chunk = chunk_of(rows);
      sums[rows.strand].add(chunk);
      add_rest(rows, chunk, nullptr);
    });
    return finish_sums();
  }

  const Scratch square(backend_, size, size);
  posterior_.gradient_of_a(square);
  PerStrand<KernelGradient> d_kernels(strand_count(), backend_, size, layout_.kernel);
  std::optional<KernelGradient> d_rbf;
  StatisticsVjp vjp(backend_, prior_.whitener(), {square, posterior_.means().weighted});
  const Psi0Cotangent d_psi0({Entries(backend_, chunk_capacity(), layout_.columns)}, prior_.beta());
  if (affine) {
    d_rbf.emplace(backend_, size, layout_.inputs());
    affine->set_cotangents({square, posterior_.means().weighted}, d_psi0.data);
  }
  for_each_collected_chunk([&](const Rows& rows) {
    const StatisticsChunk chunk = chunk_of(rows);
    const LatentGradients gradient(backend_, rows.latents);
    ChunkGradients<double> out{gradient, nullptr, affine ? *d_rbf : d_kernels[rows.strand], false,
                               d_psi0.data};
    vjp.add(chunk, out, {}, collecting ? &sums[rows.strand] : nullptr);
    add_rest(rows, chunk, &out);
    on_chunk({rows, chunk, gradient});
  });
  if (collecting) finish_sums();
  KernelGradient& d_kernel = d_kernels.join();
  if (affine) affine->finish_gradient(*d_rbf, d_kernel);
  vjp.whitening_cotangent({value.a, value.b}, square);
  finish_gradient(square, d_kernel, d_globals);
}

void CompleteBound::with_curvatures(const std::function<void(const FindCurvatures&)>& use) {
  const SharedCurvature curvature(backend_, prior_, posterior_.means().plain);
  use([&](const LatentChunk& chunk, View out) {
    if (links_.cols == 0) return curvature.find(chunk.values, out);
    curvature.find_at_points(PointChunk(backend_, prior_.kernel(), chunk.rows.latents.mean), out);
  });
}

}  // namespace gplvm
