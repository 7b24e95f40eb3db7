#include "model/latent_step.hpp"

namespace gplvm {
namespace {

/// An F with F F^T = L^-T (sum_d beta_d m_d m_d^T) L^-1.
void find_output_map(Backend& backend, const Prior& prior, ConstView means, bool triangular,
                     View out) {
  const Index size = out.rows;
  const Scratch scaled(backend, size, means.cols);
  const Scratch wide(backend, size, triangular ? scaled.cols : 0);
  backend.apply(size, scaled.cols, ScaleColumnsByRoot{means, prior.beta(), scaled});
  backend.multiply({transposed(prior.whitener()), scaled, triangular ? View(wide) : out,
                    Write::replace, Shortcut::left_is_upper});
  if (!triangular) return;
  // Squaring comes last, or L^-1 would magnify its rounding and leave the square indefinite.
  backend.multiply({wide, transposed(wide), out, Write::replace, Shortcut::lower_result});
  // A ridge just above rounding makes up for a rank under M.
  const Scratch trace(backend, 1, 1);
  backend.fill(trace, 1);
  backend.apply(1, size, AddTotal<double>{{}, out.data, size + 1, 1, trace.data});
  backend.apply(1, size, AddToDiagonal{out, 1e-14, trace.data});
  backend.cholesky(out);
}

}  // namespace

SharedCurvature::SharedCurvature(Backend& backend, const Prior& prior, ConstView means)
    : backend_(backend),
      dims_(prior.layout().dims),
      triangular_(2 * means.cols > means.rows),
      output_map_(backend, means.rows, triangular_ ? means.rows : means.cols),
      slope_map_(backend, (dims_ + 1) * output_map_.cols, output_map_.rows) {
  find_output_map(backend, prior, means, triangular_, output_map_);
  backend.apply(slope_map_.rows, slope_map_.cols,
                SlopeMap{output_map_, prior.kernel().inducing.col_range(0, dims_), slope_map_});
}

void SharedCurvature::find(const StatisticsChunk& chunk, View out) const {
  if (chunk.points) return find_at_points(*chunk.points, out);
  const FeatureInputs<double> in = chunk.for_psi1->feature_inputs();
  for_each_chunk(out.cols, backend_.chunk_rows(slope_map_.rows), [&](Index first, Index count) {
    const auto part = [&](ConstView array) {
      return array.row_range(0, dims_).col_range(first, count);
    };
    const RowArray sums(backend_, slope_map_.rows, count);
    backend_.multiply({slope_map_, chunk.psi1.col_range(first, count), sums, Write::replace,
                       triangular_ ? Shortcut::left_is_upper : Shortcut::none, 1, dims_ + 1});
    backend_.apply(
        dims_ * divide_up(dims_, RowCurvatures::kWidth), count,
        RowCurvatures{{}, part(in.center), part(in.precision), sums, out.col_range(first, count)});
  });
}

// Any kernel's slopes are the sums of formulas/newton.hpp for a centre of 0 and a precision of 1.
void SharedCurvature::find_at_points(const PointChunk& chunk, View out) const {
  const RowArray sums(backend_, slope_map_.rows, out.cols);
  const RowArray slopes(backend_, output_map_.rows, out.cols);
  const RowArray constant(backend_, 2, out.cols);
  const auto lines = [&](Index q) {
    return View(sums.row(q), output_map_.cols, out.cols, (dims_ + 1) * sums.stride);
  };
  const auto repeated = [&](Index value) {
    backend_.fill(constant.row_range(value, 1), static_cast<double>(value));
    return ConstView(constant.row(value), dims_, out.cols, 0);
  };
  for (Index q = 0; q < dims_; ++q) {
    chunk.slopes(q, slopes);
    backend_.multiply({transposed(output_map_), slopes, lines(q), Write::replace,
                       triangular_ ? Shortcut::left_is_upper : Shortcut::none});
  }
  backend_.fill(lines(dims_), 0);
  backend_.apply(dims_ * divide_up(dims_, RowCurvatures::kWidth), out.cols,
                 RowCurvatures{{}, repeated(0), repeated(1), sums, out});
}

SlopesOf slopes_of(const StatisticsChunk& chunk) {
  return [&chunk](Index q, View out) {
    if (chunk.points) return chunk.points->slopes(q, out);
    const FeatureInputs<double> in = chunk.for_psi1->feature_inputs();
    chunk.backend.apply(out.rows, out.cols,
                        Psi1Slopes{chunk.psi1, in.center.row(q), in.precision.row(q),
                                   in.inducing.col_range(q, 1), out});
  };
}

void find_entry_curvatures(const Entries& entries, ConstView weights, const double* beta,
                           Index dims, const SlopesOf& slopes, ConstView for_mean, View out) {
  Backend& backend = entries.backend();
  const EntryArray precisions(entries);
  const Scratch jacobian(backend, dims, precisions.size(),
                         round_up(precisions.size(), 512) + 40);  // Skewed across cache sets.
  const RowArray derivative(backend, for_mean.cols, out.cols);
  entries.apply(WeighEntries{weights, {}, precisions, beta});
  for (Index q = 0; q < dims; ++q) {
    slopes(q, derivative);
    entries.to_entries(derivative, for_mean,
                       View(jacobian.row(q), precisions.rows, precisions.cols));
  }
  const Index cells = out.cols * EntryCurvatures<false>::cells(dims);
  if (entries.is_sparse()) {
    backend.apply(
        cells, entries.sharers(),
        EntryCurvatures<true>{{}, entries.pattern(), entries.sharers(), precisions, jacobian, out});
  } else {
    backend.apply(cells, entries.columns(),
                  EntryCurvatures<false>{{}, {}, 0, precisions, jacobian, out});
  }
}

NewtonSteps::NewtonSteps(Backend& backend, const ChunkLatents& latents,
                         const Latents<double>& gradient, View curvatures)
    : RowArray(backend, 2 * latents.pull.cols, latents.pull.rows),
      backend_(backend),
      curvatures_(curvatures) {
  backend.apply(rows / 2, cols,
                AddPriorToSystems{latents.pull, latents.precision, gradient.mean, gradient.variance,
                                  curvatures, steps(), best_precision()});
}

void NewtonSteps::solve() const { backend_.apply(1, cols, SolveRows{{}, curvatures_, steps()}); }

LatentMover::LatentMover(Backend& backend, const Prior& prior, const LatentPrior& latent_prior,
                         Latent mode, View means, View spreads)
    : backend_(backend),
      full_(mode == Latent::full),
      // Neighbours in time move at once, each as if the others stood still.
      mean_share_(latent_prior.band.given() ? 0.5 : 1),
      limits_(backend, 1, means.cols),
      means_(means),
      spreads_(spreads) {
  if (means.cols > 0) prior.find_step_limits(limits_.data);
}

void LatentMover::step(RowSet rows, const NewtonSteps& steps, const double* rate,
                       const double* spread_rate) const {
  if (full_) {
    backend_.apply(means_.cols, rows.count,
                   MovePrecisions{rows, means_.cols, steps.curvatures(), spread_rate, spreads_});
  }
  steps.solve();
  move(rows, steps, rate, spread_rate, 0);
}

void LatentMover::move(RowSet rows, const NewtonSteps& steps, const double* rates,
                       const double* spread_rates, Index rate_step) const {
  backend_.apply(
      rows.count, means_.cols,
      MoveLatents{rows, steps.steps(), steps.best_precision(), limits_.data, rates, spread_rates,
                  rate_step, mean_share_, means_, full_ ? View() : spreads_});
}

void LatentMover::set_spreads(RowSet rows, const NewtonSteps& steps) const {
  backend_.apply(means_.cols, rows.count,
                 SpreadsOfCurvatures{rows, means_.cols, steps.curvatures(), full_, spreads_});
}

}  // namespace gplvm
