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
    const ChunkLatents& latents = chunk.rows.latents;
    const auto part = [&](View all) {
      return all.row_range(chunk.rows.set.first, chunk.rows.set.count);
    };
    backend_.apply(
        latents.pull.rows, layout_.dims,
        LatentGradient{is_point(layout_.latent) ? ConstView() : latents.variance, latents.pull,
                       latents.precision, chunk.gradient.mean, chunk.gradient.variance,
                       part(layout_.means(out)), part(layout_.spreads(out))});
  });
}

void ClosedFormBound::pass_with_steps(bool collecting, double* parameters, double* d_globals,
                                      const OnSteps& on_steps) {
  const LatentMover mover(backend_, prior_, side().prior, layout_.latent, layout_.means(parameters),
                          layout_.spreads(parameters));
  with_curvatures([&](const FindCurvatures& find) {
    pass(collecting, d_globals, [&](const LatentChunk& chunk) {
      const RowArray curvatures(backend_, layout_.dims * layout_.dims, chunk.rows.set.count);
      find(chunk, curvatures);
      const View d_variance = is_point(layout_.latent) ? View() : chunk.gradient.variance;
      on_steps(
          mover, chunk.rows.set,
          NewtonSteps(backend_, chunk.rows.latents, {chunk.gradient.mean, d_variance}, curvatures));
    });
  });
}

void ClosedFormBound::estimate_spreads(double* parameters) {
  const Scratch unused(backend_, 1, layout_.global_count());
  collapsed(parameters);
  pass_with_steps(false, parameters, unused.data,
                  [](const LatentMover& mover, RowSet rows, const NewtonSteps& steps) {
                    mover.set_spreads(rows, steps);
                  });
}

void ClosedFormBound::svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                               double* d_globals) {
  set_optimal(average_->data);
  if (!moves_latents_) return collect_and_backward(batch, d_globals, [](const LatentChunk&) {});
  start_collecting(batch);
  pass_with_steps(true, parameters, d_globals,
                  [&](const LatentMover& mover, RowSet rows, const NewtonSteps& steps) {
                    mover.step(rows, steps, &clock->latent_rate, &clock->latent_rate);
                  });
}

void ClosedFormBound::start_svi(RowSet sample) {
  if (!average_) average_.emplace(backend_, 1, statistics_.cols);
  collect(sample);
  update_posterior(nullptr);
}

void ClosedFormBound::update_posterior(const SviClock* clock) {
  backend_.apply(1, statistics_.cols,
                 AverageStatistics{clock, statistics_.data, batch_scale(), average_->data});
}

void ClosedFormBound::finish(const double* flat, Model& model) {
  model.elbo = collapsed(flat);
  write_posterior(model);
}

}  // namespace gplvm
