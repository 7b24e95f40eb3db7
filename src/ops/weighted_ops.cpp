// The public entrances of the weighted operations.
#include "gplvm/weighted_ops.hpp"

#include "ops/checks.hpp"
#include "ops/weighted_statistics.hpp"

namespace gplvm {
namespace {

/// What every operation here starts from.
struct Setting {
  Setting(Context& context, const Latents<const double>& row_latents, const Rbf<const double>& rbf,
          const EntryPattern& pattern, ConstView chol, Index columns)
      : backend(context.backend()),
        latents(row_latents),
        kernel(rbf),
        shape(check_rbf(backend, "mean", latents, kernel)),
        entries(checked_entries(pattern, columns)),
        whitener(backend, shape.inducing, shape.inducing),
        terms(backend, kernel.inducing, whitener) {
    check_chol(backend, chol, shape.inducing);
    backend.invert_lower(chol, whitener);
  }

  Entries checked_entries(const EntryPattern& pattern, Index columns) const {
    if (columns < 1)
      throw InvalidArgument(
          "y, b and the inducing values' mean must have at least one of the data's columns");
    if (!pattern) return {backend, shape.rows, columns};
    require_size(backend, "pattern.row_starts", pattern->row_starts, shape.rows + 1);
    require_size(backend, "pattern.columns", pattern->columns, std::ssize(pattern->columns));
    if (pattern->cols != columns) {
      throw InvalidArgument(fmt::format("pattern has {} columns, not {}", pattern->cols, columns));
    }
    if (backend.is_host()) require_pattern("pattern", *pattern);
    return {backend,
            {{0, shape.rows}, pattern->row_starts.data(), pattern->columns.data()},
            columns,
            shape.rows,
            std::ssize(pattern->columns)};
  }

  void require_entries(std::string_view name, ConstView array) const {
    require_shape(backend, name, array, entries.array_rows(), entries.array_cols());
  }
  void require_per_column(std::string_view name, ConstView vectors, std::string_view packed_name,
                          ConstView packed) const {
    require_shape(backend, name, vectors, entries.columns(), shape.inducing);
    require_shape(backend, packed_name, packed, entries.columns(), terms.pair_count());
  }

  StatisticsChunk chunk(Index first, Index count) const {
    return {backend, kernel, whitener, row_range(latents, first, count)};
  }

  /// Calls visit(chunk, entries, slice), where slice(array) is an array's part for those entries.
  template <class Visit>
  void for_each_chunk_of_rows(Visit visit) const {
    for_each_chunk(shape.rows, terms.chunk_rows(), [&](Index first, Index count) {
      visit(chunk(first, count), entries.part(first, count), first,
            [&](auto array) { return entries.part_of(array, first, count); });
    });
  }

  void write_chol_gradient(const WeightedVjp& vjp, const WeightedStatistics<const double>& value,
                           View d_chol) const {
    if (!d_chol.given()) return;
    const Scratch x(backend, shape.inducing, shape.inducing);
    vjp.whitening_cotangent(value, x);
    chol_gradient(backend, whitener, x, d_chol);
  }

  Backend& backend;
  Latents<const double> latents;
  Rbf<const double> kernel;
  RbfShape shape;
  Entries entries;
  Scratch<> whitener;
  RowTerms terms;
};

Index columns_of(const EntryPattern& pattern, ConstView array) {
  return pattern ? pattern->cols : array.cols;
}

ColumnCoefficients::Covariances copy_of(Backend& backend, ConstView covariances) {
  return [&backend, covariances](Index first, View out) {
    backend.copy(covariances.row_range(first, out.rows), out);
  };
}

}  // namespace

void rbf_weighted_statistics(Context& context, const Latents<const double>& latents,
                             const Rbf<const double>& kernel, const EntryPattern& pattern,
                             const WeightedInputs<const double>& inputs,
                             const WeightedStatistics<double>& out) {
  const Setting in(context, latents, kernel, pattern, inputs.chol, columns_of(pattern, inputs.y));
  in.require_entries("y", inputs.y);
  in.require_entries("weights", inputs.weights);
  in.require_per_column("out.b", out.b, "out.a", out.a);

  WeightedSum sum(in.terms.backend(), in.terms, out.a.rows, out.b.rows);
  in.for_each_chunk_of_rows(
      [&](const StatisticsChunk& chunk, const Entries& entries, Index, auto slice) {
        const EntryArray weighted_y(entries);
        entries.apply(WeighEntries{slice(inputs.weights), slice(inputs.y), weighted_y});
        sum.add(chunk, {entries, slice(inputs.weights), entries, weighted_y});
      });
  sum.finish(out);
}

void rbf_weighted_statistics_vjp(Context& context, const Latents<const double>& latents,
                                 const Rbf<const double>& kernel, const EntryPattern& pattern,
                                 const WeightedInputs<const double>& inputs,
                                 const WeightedStatistics<const double>& out,
                                 const WeightedStatistics<const double>& d_out,
                                 const Latents<double>& d_latents, const Rbf<double>& d_kernel,
                                 const WeightedInputs<double>& d_inputs) {
  const Setting in(context, latents, kernel, pattern, inputs.chol, columns_of(pattern, inputs.y));
  in.require_entries("y", inputs.y);
  in.require_entries("weights", inputs.weights);
  in.require_per_column("d_out.b", d_out.b, "d_out.a", d_out.a);
  check_rbf_gradients(in.backend, in.shape, "d_latents.mean", latents.variance.given(), d_latents,
                      d_kernel);
  if (d_inputs.y.given()) in.require_entries("d_inputs.y", d_inputs.y);
  if (d_inputs.weights.given()) in.require_entries("d_inputs.weights", d_inputs.weights);
  allow_shape(in.backend, "d_inputs.chol", d_inputs.chol, in.shape.inducing, in.shape.inducing);
  if (d_inputs.chol.given()) in.require_per_column("out.b", out.b, "out.a", out.a);

  KernelGradient d_kernel_sum(in.backend, in.shape.inducing, in.shape.dims);
  const WeightedVjp vjp(in.terms, d_out);
  in.for_each_chunk_of_rows(
      [&](const StatisticsChunk& chunk, const Entries& entries, Index first, auto slice) {
        const ConstView weights = slice(inputs.weights);
        const EntryArray scratch(entries);
        entries.apply(WeighEntries{weights, slice(inputs.y), scratch});
        const WeightedTile tile{entries, weights, entries, scratch};
        vjp.add(chunk, tile, {row_range(d_latents, first, entries.rows()), nullptr, d_kernel_sum});
        if (!d_inputs.y.given() && !d_inputs.weights.given()) return;

        const EntryArray d_weighted_y(entries);
        const View d_weights = slice(d_inputs.weights);
        vjp.entry_gradients(chunk, tile, d_weights, d_weighted_y);
        if (d_inputs.y.given())
          entries.apply(WeighEntries{weights, d_weighted_y, slice(d_inputs.y)});
        if (d_weights.given()) {
          entries.apply(HideUnweighted{weights, slice(inputs.y), scratch});
          entries.apply(WeighEntries{scratch, d_weighted_y, d_weights, nullptr, 1, d_weights});
        }
      });
  d_kernel_sum.write(in.backend, d_kernel);
  in.write_chol_gradient(vjp, out, d_inputs.chol);
}

void rbf_predict(Context& context, const Latents<const double>& latents,
                 const Rbf<const double>& kernel, const EntryPattern& pattern, ConstView chol,
                 const InducingValues<const double>& values, const EntryMoments<double>& out) {
  const Setting in(context, latents, kernel, pattern, chol, values.mean.rows);
  in.require_per_column("values.mean", values.mean, "values.covariance", values.covariance);
  in.require_entries("out.mean", out.mean);
  in.require_entries("out.variance", out.variance);
  ColumnCoefficients coefficients(in.terms, values.mean, copy_of(in.backend, values.covariance));
  predict_moments(
      in.terms, coefficients,
      [&](Index first, Index count, const VisitShare& visit) { visit(in.chunk(first, count), 1); },
      in.entries, out);
}

// The variance is E f^2 - mean^2, so this is the gradient of sum (u mean + v E f^2) with v the
// variance's cotangent and u = d_mean - 2 v mean. That sum is linear in the statistics with weights
// v and weighted y of u.
void rbf_predict_vjp(Context& context, const Latents<const double>& latents,
                     const Rbf<const double>& kernel, const EntryPattern& pattern, ConstView chol,
                     const InducingValues<const double>& values,
                     const EntryMoments<const double>& out, const EntryMoments<const double>& d_out,
                     const PredictionGradients& gradients) {
  const Setting in(context, latents, kernel, pattern, chol, values.mean.rows);
  in.require_per_column("values.mean", values.mean, "values.covariance", values.covariance);
  in.require_entries("out.mean", out.mean);
  in.require_entries("d_out.mean", d_out.mean);
  in.require_entries("d_out.variance", d_out.variance);
  check_rbf_gradients(in.backend, in.shape, "gradients.latents.mean", latents.variance.given(),
                      gradients.latents, gradients.kernel);
  allow_shape(in.backend, "gradients.chol", gradients.chol, in.shape.inducing, in.shape.inducing);
  in.require_per_column("gradients.values.mean", gradients.values.mean,
                        "gradients.values.covariance", gradients.values.covariance);

  Backend& backend = in.backend;
  const Index columns = values.mean.rows;
  const Scratch d_a(backend, columns, in.terms.pair_count());
  backend.apply(columns, d_a.cols,
                SecondMomentCoefficients{in.terms.pairs(), values.mean, values.covariance, d_a});
  KernelGradient d_kernel_sum(in.backend, in.shape.inducing, in.shape.dims);
  const WeightedVjp vjp(in.terms, {d_a, values.mean});
  WeightedSum sum(in.terms.backend(), in.terms, columns, columns);
  const Scratch weight_totals(backend, 1, columns);
  backend.fill(weight_totals, 0);
  in.for_each_chunk_of_rows(
      [&](const StatisticsChunk& chunk, const Entries& entries, Index first, auto slice) {
        const EntryArray linear(entries);
        entries.apply(WeighEntries{slice(d_out.variance), slice(out.mean), linear, nullptr, -2,
                                   slice(d_out.mean)});
        const WeightedTile tile{entries, slice(d_out.variance), entries, linear};
        sum.add(chunk, tile);
        vjp.add(chunk, tile,
                {row_range(gradients.latents, first, entries.rows()), nullptr, d_kernel_sum});
        entries.add_column_totals(tile.weights, weight_totals.data);
      });
  backend.apply(1, columns,
                AddTotal<double>{{}, weight_totals.data, 1, 1, d_kernel_sum.signal_variance});
  d_kernel_sum.write(backend, gradients.kernel);

  const WeightedStatistics<double> statistics{gradients.values.covariance, gradients.values.mean};
  sum.finish(statistics);
  in.write_chol_gradient(vjp, {statistics.a, statistics.b}, gradients.chol);
  backend.apply(columns, in.shape.inducing,
                PackedTimesVector{statistics.a, nullptr, values.mean, statistics.b, nullptr, 2,
                                  statistics.b});
  backend.apply(columns, d_a.cols, CountOffDiagonalsTwice{in.terms.pairs(), statistics.a});
}

void gaussian_expected_log_likelihood(Context& context, ConstView y, ConstView weights,
                                      const EntryMoments<const double>& moments, View out,
                                      const EntryMoments<double>& d_moments) {
  Backend& backend = context.backend();
  require_shape(backend, "y", y, y.rows, y.cols);
  require_shape(backend, "weights", weights, y.rows, y.cols);
  require_shape(backend, "moments.mean", moments.mean, y.rows, y.cols);
  require_shape(backend, "moments.variance", moments.variance, y.rows, y.cols);
  require_shape(backend, "out", out, y.rows, y.cols);
  allow_shape(backend, "d_moments.mean", d_moments.mean, y.rows, y.cols);
  allow_shape(backend, "d_moments.variance", d_moments.variance, y.rows, y.cols);
  require_range(backend, "weights", weights, Range::non_negative);
  backend.apply(y.rows, y.cols,
                GaussianExpectedLogLikelihood{y, weights, moments.mean, moments.variance, out,
                                              d_moments.mean, d_moments.variance});
}

}  // namespace gplvm
