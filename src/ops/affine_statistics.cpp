#include "ops/affine_statistics.hpp"

#include "formulas/catalogues/bounds.hpp"

namespace gplvm {
namespace {

View diagonal_of(View square, Index count) { return {square.data, count, 1, square.stride + 1}; }

}  // namespace

std::vector<GatherLink> list_gather_links(const KernelForm& form) {
  const Index dims = form.dims();
  std::vector<GatherLink> links;
  Index rbfs = 0;
  for (const KernelTerm& term : form.terms()) {
    if (term.factors.empty()) {
      links.push_back({2 * dims + (term.white ? 2 : 1), term.variance, -1});
      continue;
    }
    const KernelFactor& factor = term.factors.front();
    const bool linear = factor.kind == KernelFactor::Kind::linear;
    if (form.windows() || term.white || term.factors.size() > 1) return {};
    if (!linear && (factor.name != "rbf" || ++rbfs > 1)) return {};
    if (!linear) links.push_back({dims, term.variance, -1});
    for (Index q = 0; q < dims; ++q) {
      if (factor.place_of(q) < 0) continue;
      const Index length = factor.first_lengthscale + factor.place_of(q);
      links.push_back(linear ? GatherLink{dims + 1 + q, term.variance, length}
                             : GatherLink{q, length, -1});
    }
  }
  return links;
}

AffineStatistics::AffineStatistics(Backend& backend, const KernelView& kernel,
                                   MatrixView<const GatherLink> links, ConstView whitener,
                                   Index columns)
    : backend_(backend),
      kernel_(kernel),
      links_(links),
      whitener_(whitener),
      dims_(kernel.form->dims()),
      storage_(backend, 1, Gathered<double>::size(dims_)),
      gathered_{storage_.data, dims_},
      features_(backend, whitener.rows, dims_ + 1),
      cross_sums_(backend, whitener.rows, 2 * dims_ + 1),
      second_moment_(backend, dims_ + 1, dims_ + 1),
      projection_(backend, dims_ + 1, columns),
      d_a_doubled_(backend, whitener.rows, whitener.rows),
      d_cross_sums_(backend, cross_sums_.rows, cross_sums_.cols),
      d_second_moment_(backend, dims_ + 1, dims_ + 1),
      d_projection_(backend, dims_ + 1, columns) {
  const Scratch plain(backend, features_.rows, features_.cols);
  backend.apply(1, storage_.cols,
                GatherParameters{links, kernel.parameters, {storage_.data, dims_}});
  backend.apply(plain.rows, plain.cols, AffineFeatures{kernel.inducing, gathered_.c(), plain});
  backend.multiply({whitener, plain, features_});
  for (const View sum : {View(cross_sums_), View(second_moment_), View(projection_)})
    backend.fill(sum, 0);
}

Rbf<const double> AffineStatistics::rbf() const {
  return {kernel_.inducing,
          {gathered_.lengthscale(), static_cast<std::size_t>(dims_)},
          gathered_.rbf_variance()};
}

void AffineStatistics::set_cotangents(const Statistics<const double>& d_out, const double* d_psi0) {
  d_b_ = d_out.b;
  d_psi0_ = d_psi0;
  const Scratch pulled(backend_, features_.rows, features_.cols);
  backend_.copy(d_out.a, d_a_doubled_, Part::sum_with_transpose);
  backend_.multiply({d_a_doubled_, features_, pulled});
  backend_.multiply({transposed(whitener_), pulled, d_cross_sums_.col_range(0, dims_ + 1)});
  backend_.apply(pulled.rows, dims_,
                 MultiplyElements{d_cross_sums_, kernel_.inducing, 1, false,
                                  d_cross_sums_.col_range(dims_ + 1, dims_)});
  backend_.multiply(
      {transposed(features_), pulled, d_second_moment_, Write::replace, Shortcut::none, 0.5});
  // Psi0 holds sum_k c_k U_kk.
  backend_.apply(dims_, 1,
                 MultiplyElements{{gathered_.c(), dims_, 1},
                                  {d_psi0, dims_, 1, 0},
                                  1,
                                  true,
                                  diagonal_of(d_second_moment_, dims_)});
  backend_.multiply({transposed(features_), d_out.b, d_projection_});
}

void AffineStatistics::add(const StatisticsChunk& chunk, double* psi0,
                           ChunkGradients<double>* out) {
  const Index count = chunk.y.rows;
  const RowArray mean(backend_, dims_ + 1, count);
  const RowArray variance(backend_, dims_, count);
  const RowArray cross(backend_, cross_sums_.cols, count);
  const AffineRows rows{mean, variance, cross, psi0};
  backend_.apply(1, count,
                 FindAffineRows{chunk.latents.mean, chunk.latents.variance, gathered_, rows});
  backend_.multiply({chunk.psi1, transposed(cross), cross_sums_, Write::add});
  backend_.multiply({mean, transposed(mean), second_moment_, Write::add});
  backend_.multiply({variance, transposed(mean.row_range(dims_, 1)),
                     diagonal_of(second_moment_, dims_), Write::add});
  backend_.multiply({mean, chunk.y, projection_, Write::add});
  if (!out) return;

  const RowArray d_psi1(backend_, chunk.psi1.rows, count);
  const RowArray by_mean(backend_, mean.rows, count);
  const RowArray by_cross(backend_, cross.rows, count);
  backend_.multiply({d_cross_sums_, cross, d_psi1});
  out->started = true;
  chunk.for_psi1->backward({Layout::feature_major, chunk.psi1, d_psi1}, *out);
  backend_.multiply({transposed(d_cross_sums_), chunk.psi1, by_cross});
  backend_.multiply({d_second_moment_, mean, by_mean, Write::replace, Shortcut::none, 2});
  backend_.multiply({d_projection_, transposed(chunk.y), by_mean, Write::add});
  backend_.apply(dims_, count,
                 AffineChainRule{{},
                                 rows,
                                 gathered_.lengthscale(),
                                 by_mean,
                                 by_cross,
                                 d_second_moment_,
                                 out->latents.mean,
                                 out->latents.variance,
                                 out->kernel.lengthscale});
}

void AffineStatistics::whiten_cross(View out) const {
  const Scratch plain(backend_, out.rows, out.cols);
  backend_.copy(cross_sums_.col_range(0, dims_ + 1), plain);
  backend_.apply(
      out.rows, dims_,
      MultiplyElements{cross_sums_.col_range(dims_ + 1, dims_), kernel_.inducing, 1, true, plain});
  backend_.multiply({whitener_, plain, out});
}

void AffineStatistics::add_to(const Statistics<double>& out) const {
  const Scratch half(backend_, features_.rows, features_.cols);
  whiten_cross(half);
  backend_.multiply({features_, second_moment_, half, Write::add, Shortcut::none, 0.5});
  backend_.multiply({half, transposed(features_), out.a, Write::add});
  backend_.multiply({features_, transposed(half), out.a, Write::add});
  backend_.multiply({features_, projection_, out.b, Write::add});
}

void AffineStatistics::finish_gradient(const KernelGradient& d_rbf,
                                       KernelGradient& d_kernel) const {
  const Index size = features_.rows;
  const Scratch first(backend_, size, dims_ + 1);
  const Scratch second(backend_, size, dims_ + 1);
  whiten_cross(first);
  backend_.multiply({features_, second_moment_, first, Write::add});
  backend_.multiply({d_a_doubled_, first, second});
  backend_.multiply({d_b_, transposed(projection_), second, Write::add});
  backend_.multiply({transposed(whitener_), second, first});

  const Scratch storage(backend_, 1, storage_.cols);
  const Gathered<double> d_gathered{storage.data, dims_};
  const View moments = diagonal_of(second_moment_, dims_ + 1);
  const ConstView d_psi0(d_psi0_, dims_ + 1, 1, 0);
  backend_.copy(View(d_rbf.lengthscale, 1, dims_ + 1), storage.col_range(0, dims_ + 1));
  backend_.apply(dims_ + 1, 1,
                 MultiplyElements{moments, d_psi0, 1, false, {d_gathered.c(), dims_ + 1, 1}});
  backend_.copy(View(d_gathered.c() + dims_, 1, 1), View(d_gathered.white(), 1, 1));

  const View d_inducing = d_kernel.inducing;
  backend_.apply(size, dims_, Combine{1, d_inducing, 1, d_rbf.inducing, d_inducing});
  backend_.apply(size, dims_,
                 MultiplyElements{d_cross_sums_, cross_sums_.col_range(dims_ + 1, dims_), 1, true,
                                  d_inducing});
  backend_.apply(
      size, dims_ + 1,
      AffineFeaturesVjp{{}, kernel_.inducing, gathered_.c(), first, d_inducing, d_gathered.c()});
  backend_.apply(
      1, kernel_.form->parameter_count(),
      GatherParametersVjp{links_, kernel_.parameters, storage.data, d_kernel.lengthscale});
}

}  // namespace gplvm
