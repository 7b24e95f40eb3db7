#include "model/closed_form_bound.hpp"

namespace gplvm {

void ClosedFormBound::collect(RowSet rows) {
  start_collecting(rows);
  pass(true, nullptr, {});
}

void ClosedFormBound::collect_and_backward(RowSet rows, double* d_globals,
                                           const OnChunk& on_chunk) {
  start_collecting(rows);
  pass(true, d_globals, on_chunk);
}

double ClosedFormBound::collapsed(const double* flat) {
  set_parameters(flat);
  collect({0, layout_.rows});
  set_optimal(statistics_.data);
  return value();
}

void ClosedFormBound::collapsed_gradient(double* out) {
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

void ClosedFormBound::start_svi(RowSet sample) {
  if (!average_) average_.emplace(backend_, 1, statistics_.cols);
  collect(sample);
  update_posterior(nullptr);
}

void ClosedFormBound::update_posterior(const SviClock* clock) {
  backend_.apply(1, statistics_.cols,
                 AverageStatistics{clock, statistics_.data, batch_scale(), average()});
}

void ClosedFormBound::finish(const double* flat, Model& model) {
  model.elbo = collapsed(flat);
  write_posterior(model);
}

}  // namespace gplvm
