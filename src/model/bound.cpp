#include "model/bound.hpp"

#include <utility>

namespace gplvm {
namespace {

Index chunk_capacity(const Backend& backend, const ParameterLayout& layout) {
  const Index width = std::max({layout.inducing_count, layout.columns, 3 * layout.dims});
  return std::min(backend.chunk_rows(width), round_up(layout.rows, kRowPadding));
}

}  // namespace

Bound::Bound(Backend& backend, const Observations& observations, const ParameterLayout& layout,
             double jitter, Workers workers)
    : backend_(backend),
      observations_(observations),
      layout_(layout),
      jitter_(jitter),
      workers_(std::move(workers)),
      hyperparameters_(backend, 1, layout.dims + 1 + layout.columns),
      prior_(backend, layout.inducing_count, layout.inducing_count),
      whitener_(backend, layout.inducing_count, layout.inducing_count),
      statistics_(backend, layout.inducing_count, layout.columns),
      posterior_(backend, layout.inducing_count, layout.columns, beta(), layout.noise_count == 1),
      errors_(backend, 1, layout.columns),
      chunk_y_(backend, chunk_capacity(backend, layout), layout.columns),
      chunk_mean_(backend, chunk_y_.rows, layout.dims),
      chunk_variance_(backend, chunk_y_.rows, layout.dims),
      chunk_divergence_(backend, chunk_y_.rows, layout.dims) {
  if (workers_.all_rows == 0) workers_.all_rows = layout.rows;
}

Rbf<const double> Bound::kernel() const {
  return {layout_.inducing(flat_),
          {hyperparameters_.data, static_cast<std::size_t>(layout_.dims)},
          hyperparameters_.data + layout_.dims};
}

void Bound::set_parameters(const double* flat) {
  flat_ = flat;
  backend_.apply(1, hyperparameters_.cols,
                 ConstrainHyperparameters{flat + layout_.first_lengthscale(), layout_.dims + 1,
                                          layout_.noise_count == 1, hyperparameters_.data});
  const Index size = layout_.inducing_count;
  const Scratch factor(backend_, size, size);
  RbfChunk<double>(backend_, Moment::psi1, {kernel().inducing}, kernel())
      .features(prior_, Layout::row_major);
  backend_.copy(prior_, factor);
  backend_.apply(1, size, AddToDiagonal{factor, jitter_, kernel().signal_variance});
  backend_.cholesky(factor);
  backend_.invert_lower(factor, whitener_);
}

template <class Visit>
void Bound::for_each_collected_chunk(Visit visit) {
  for_each_chunk(collected_.count, chunk_y_.rows, [&](Index first, Index count) {
    const RowSet rows = collected_.part(first, count);
    if (std::exchange(loaded_, rows) != rows) {
      observations_.read(rows, chunk_y_);
      backend_.apply(count, layout_.dims,
                     ReadLatents{layout_.means(flat_), layout_.log_variances(flat_), rows,
                                 chunk_mean_, chunk_variance_, chunk_divergence_});
    }
    visit(rows,
          StatisticsChunk{backend_,
                          kernel(),
                          whitener_,
                          {chunk_mean_.row_range(0, count), chunk_variance_.row_range(0, count)},
                          chunk_y_.row_range(0, count)});
  });
}

void Bound::start_collecting(RowSet rows) {
  collected_ = rows;
  loaded_ = {};
  backend_.fill(View(statistics_.squares, 1, layout_.columns + 1), 0);
  backend_.fill(View(statistics_.row_count, 1, 1), static_cast<double>(rows.count));
}

void Bound::add_plain_sums(const StatisticsChunk& chunk) {
  backend_.apply(chunk.y.rows, chunk.y.cols, AddColumnSquares{{}, chunk.y, statistics_.squares});
  backend_.apply(1, chunk.latents.mean.size(),
                 AddTotal<double>{{}, chunk_divergence_.data, 1, 1, statistics_.latent_divergence});
}

void Bound::finish_collecting(StatisticsSum& sum) {
  sum.finish({statistics_.a, statistics_.b});
  workers_.sum(statistics_);
}

void Bound::collect(RowSet rows) {
  start_collecting(rows);
  StatisticsSum sum(backend_, whitener_, layout_.columns);
  for_each_collected_chunk([&](RowSet, const StatisticsChunk& chunk) {
    sum.add(chunk);
    add_plain_sums(chunk);
  });
  finish_collecting(sum);
}

void Bound::collect_and_backward(RowSet rows, double* d_globals, const OnChunk& on_chunk) {
  start_collecting(rows);
  StatisticsSum sum(backend_, whitener_, layout_.columns);
  backward(&sum, d_globals, on_chunk);
}

void Bound::backward(double* d_globals, const OnChunk& on_chunk) {
  backward(nullptr, d_globals, on_chunk);
}

void Bound::evaluate(double* out) {
  posterior_.expected_errors(statistics_, kernel().signal_variance, errors_.data);
  backend_.apply(1, layout_.columns + layout_.inducing_count,
                 TotalBound{{},
                            layout_.columns,
                            beta(),
                            errors_.data,
                            posterior_.divergence(),
                            statistics_.latent_divergence,
                            statistics_.row_count,
                            static_cast<double>(workers_.all_rows),
                            out});
}

void Bound::backward(StatisticsSum* sum, double* d_globals, const OnChunk& on_chunk) {
  const Index size = layout_.inducing_count;
  const Scratch total_beta(backend_, 1, 1);
  backend_.fill(total_beta, 0);
  backend_.apply(1, layout_.columns, AddTotal<double>{{}, beta(), 1, 1, total_beta.data});
  const Scratch d_a(backend_, size, size);
  posterior_.gradient_of_a(total_beta.data, d_a);

  RbfGradientSum d_kernel(backend_, size, layout_.dims);
  StatisticsVjp vjp(backend_, whitener_, {d_a, posterior_.weighted_mean()});
  for_each_collected_chunk([&](RowSet rows, const StatisticsChunk& chunk) {
    const Scratch d_mean(backend_, rows.count, layout_.dims);
    const Scratch d_variance(backend_, rows.count, layout_.dims);
    if (sum) add_plain_sums(chunk);
    vjp.add(chunk, {{d_mean, d_variance}, nullptr, d_kernel}, {}, sum);
    on_chunk({rows, chunk, {d_mean, d_variance}});
  });
  if (sum) finish_collecting(*sum);
  // Psi0 is the signal variance in every row.
  backend_.apply(1, 1,
                 AddTotal<double>{{},
                                  total_beta.data,
                                  1,
                                  -0.5 * static_cast<double>(collected_.count),
                                  d_kernel.signal_variance});
  workers_.sum(d_kernel);
  add_prior_gradient(vjp, d_kernel);

  backend_.apply(1, d_kernel.cols,
                 UnconstrainGradient{d_kernel.data, layout_.first_lengthscale(),
                                     hyperparameters_.data, d_globals});
}

void Bound::noise_gradient(double* d_globals) {
  backend_.apply(
      layout_.noise_count, layout_.columns / layout_.noise_count,
      NoiseGradient{
          {}, beta(), errors_.data, statistics_.row_count, d_globals + layout_.first_noise()});
}

// Through K = L L^T: dK = -L^-T X' L^-1 / 2, where X' is X's lower triangle mirrored.
void Bound::add_prior_gradient(StatisticsVjp& vjp, RbfGradientSum& d_kernel) {
  const Index size = layout_.inducing_count;
  const Scratch half(backend_, size, size);
  const Scratch d_prior(backend_, size, size);
  vjp.whitening_cotangent({statistics_.a, statistics_.b}, half);
  backend_.copy(half, d_prior, Part::mirrored_lower, -0.5);
  backend_.multiply(
      {transposed(whitener_), d_prior, half, Write::replace, Shortcut::left_is_upper});
  backend_.multiply(
      {transposed(whitener_), transposed(half), d_prior, Write::replace, Shortcut::left_is_upper});

  ChunkGradients<double> out{{d_kernel.inducing}, nullptr, d_kernel, true};
  RbfChunk<double>(backend_, Moment::psi1, {kernel().inducing}, kernel())
      .backward({Layout::row_major, prior_, d_prior}, out);
  backend_.apply(1, size,
                 AddTotal<double>{{}, d_prior.data, size + 1, jitter_, d_kernel.signal_variance});
}

double Bound::collapsed(const double* flat) {
  set_parameters(flat);
  collect({0, layout_.rows});
  posterior_.set_optimal(statistics_);
  const Scratch value(backend_, 1, 1);
  evaluate(value.data);
  return backend_.to_host(value.data, 1)[0] + log_jacobian();
}

void Bound::collapsed_gradient(double* out) {
  noise_gradient(out);
  backward(out, [&](const LatentChunk& chunk) {
    const Latents<const double>& latents = chunk.values.latents;
    backend_.apply(
        1, latents.mean.size(),
        LatentGradient{latents.mean.data, latents.variance.data, chunk.gradient.mean.data,
                       chunk.gradient.variance.data, layout_.means(out).row(chunk.rows.first),
                       layout_.log_variances(out).row(chunk.rows.first)});
  });
}

}  // namespace gplvm
