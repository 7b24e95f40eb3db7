#include "model/masked_bound.hpp"

#include <algorithm>
#include <numeric>

#include "ops/packed.hpp"

namespace gplvm {
namespace {

Index count_groups(const std::vector<Index>& group_of) { return std::ranges::max(group_of) + 1; }

/// The three arrays of ColumnGroups in one: group_of, members, starts.
std::vector<Index> list_groups(const std::vector<Index>& group_of) {
  std::vector<Index> members(group_of.size());
  std::iota(members.begin(), members.end(), 0);
  std::ranges::stable_sort(members, {}, [&](Index d) { return group_of[d]; });
  std::vector<Index> starts(count_groups(group_of) + 1);
  for (const Index group : group_of) ++starts[group + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::vector<Index> lists = group_of;
  lists.insert(lists.end(), members.begin(), members.end());
  lists.insert(lists.end(), starts.begin(), starts.end());
  return lists;
}

}  // namespace

MaskedBound::MaskedBound(const BoundSetting& setting, const std::vector<Index>& group_of)
    : ClosedFormBound(setting,
                      std::max(2 * packed_size(setting.layout.inducing_count),
                               entry_curvature_width(setting.observations, setting.layout.dims)),
                      count_groups(group_of) * packed_size(setting.layout.inducing_count) +
                          setting.layout.columns * setting.layout.inducing_count,
                      WeightedSum::size_for(setting.layout.inducing_count, count_groups(group_of),
                                            setting.layout.columns) +
                          setting.observations.stored_entries()),
      covariances_(backend_, count_groups(group_of), packed_size(layout_.inducing_count)),
      mean_(backend_, layout_.columns, layout_.inducing_count),
      divergence_(backend_, 1, layout_.columns),
      group_lists_(backend_, 1, 2 * layout_.columns + covariances_.rows + 1),
      groups_{group_lists_.data, group_lists_.data + 2 * layout_.columns,
              group_lists_.data + layout_.columns},
      entry_groups_(backend_, 1, observations_.entry_columns().cols) {
  backend_.from_host(group_lists_.data, list_groups(group_of));
  backend_.apply(1, entry_groups_.cols,
                 GroupsOfEntries{groups_, observations_.entry_columns().data, entry_groups_.data});
}

WeightedStatistics<double> MaskedBound::split(double* statistics) const {
  return {{statistics, covariances_.rows, covariances_.cols},
          {statistics + covariances_.size(), mean_.rows, mean_.cols}};
}

void MaskedBound::set_optimal(double* statistics) {
  const WeightedStatistics<double> value = split(statistics);
  const Scratch per_group(backend_, 2, covariances_.rows);
  backend_.apply(1, per_group.cols,
                 ColumnsOfGroups{groups_, {prior_.beta(), 1, mean_.rows}, per_group});
  invert_shifted(backend_, mean_.cols, value.a, per_group.row(0), covariances_, per_group.row(1));
  backend_.apply(mean_.rows, mean_.cols,
                 PackedTimesVector{covariances_, groups_.group_of, value.b, mean_, prior_.beta()});
  backend_.apply(
      mean_.rows, mean_.cols,
      ColumnDivergence{
          {}, groups_.group_of, mean_, covariances_, per_group.row(1), divergence_.data});
}

void MaskedBound::expected_errors(const PlainErrors& plain, double* out) {
  const WeightedStatistics<double> value = split(statistics().data);
  const RowTerms terms(backend_, prior_.kernel().inducing, prior_.whitener());
  const Scratch b_dot_mean(backend_, 1, mean_.rows);
  backend_.apply(mean_.rows, mean_.cols, RowDots{{}, value.b, mean_, b_dot_mean.data});
  backend_.apply(mean_.rows, covariances_.cols,
                 MaskedErrors{{},
                              terms.pairs(),
                              groups_.group_of,
                              value.a,
                              covariances_,
                              mean_,
                              b_dot_mean.data,
                              plain,
                              out});
}

void MaskedBound::pass(bool collecting, double* d_globals, const OnChunk& on_chunk) {
  const Index groups = covariances_.rows;
  const WeightedStatistics<double> value = split(statistics().data);
  const RowTerms terms(backend_, prior_.kernel().inducing, prior_.whitener());
  PerStrand<WeightedSum> sums(collecting ? strand_count() : 0, backend_, terms, groups,
                              layout_.columns);
  const auto for_each = [&](auto visit) {
    for_each_collected_chunk([&](const Rows& rows) {
      const Tile& tile = rows.tile;
      const EntryArray weighted_y(tile.entries);
      tile.entries.apply(WeighEntries{tile.weights, tile.y, weighted_y});
      WeightedTile weighted{tile.entries, tile.weights, tile.entries, weighted_y};
      const bool gather = !tile.entries.is_sparse() && groups < layout_.columns;
      const Scratch group_weights(backend_, gather ? rows.set.count : 0, groups);
      if (tile.entries.is_sparse()) {
        weighted.groups = tile.entries.renumbered(entry_groups_.data, groups);
      } else if (gather) {
        backend_.apply(rows.set.count, groups,
                       ColumnsOfGroups{groups_, tile.weights, group_weights});
        weighted.groups = Entries(backend_, rows.set.count, groups);
        weighted.weights = group_weights;
      }
      const StatisticsChunk chunk = prior_.chunk(rows.latents);
      if (collecting) {
        const EntryArray squares(tile.entries);
        tile.entries.apply(WeighEntries{weighted_y, tile.y, squares});
        add_plain_sums(rows, chunk.psi0, squares);
        sums[rows.strand].add(chunk, weighted);
      }
      visit(rows, chunk, weighted);
    });
    if (!collecting) return;
    sums.join().finish(value);
    workers_.sum(statistics());
    finish_collecting();
  };
  if (!d_globals) return for_each([](const auto&...) {});

  const Scratch d_a(backend_, groups, covariances_.cols);
  const Scratch d_b(backend_, mean_.rows, mean_.cols);
  backend_.apply(
      groups, d_a.cols,
      MaskedGradientOfA{terms.pairs(), groups_, covariances_, mean_, prior_.beta(), d_a});
  backend_.apply(d_b.rows, d_b.cols, ScaleRows{mean_, prior_.beta(), d_b});
  PerStrand<KernelGradient> d_kernels(strand_count(), backend_, mean_.cols, layout_.kernel);
  const WeightedVjp vjp(terms, {d_a, d_b});
  for_each([&](const Rows& rows, const StatisticsChunk& chunk, const WeightedTile& weighted) {
    const LatentGradients gradient(backend_, rows.latents);
    const Psi0Cotangent d_psi0(rows.tile, prior_.beta());
    vjp.add(chunk, weighted, {gradient, nullptr, d_kernels[rows.strand], false, d_psi0.data});
    on_chunk({rows, chunk, gradient});
  });
  const Scratch x(backend_, mean_.cols, mean_.cols);
  vjp.whitening_cotangent({value.a, value.b}, x);
  finish_gradient(x, d_kernels.join(), d_globals);
}

void MaskedBound::with_curvatures(const std::function<void(const FindCurvatures&)>& use) {
  const Scratch for_mean(backend_, mean_.rows, mean_.cols);
  backend_.multiply({mean_, prior_.whitener(), for_mean});
  use([&](const LatentChunk& chunk, View out) {
    const Tile& tile = chunk.rows.tile;
    find_entry_curvatures(tile.entries, tile.weights, prior_.beta(), layout_.dims,
                          slopes_of(chunk.values), for_mean, out);
  });
}

void MaskedBound::write_posterior(Model& model) {
  model.inducing_mean = backend_.to_host(mean_);
  model.covariances = backend_.to_host(covariances_);
  model.covariance_of = backend_.to_host(groups_.group_of, layout_.columns);
}

}  // namespace gplvm
