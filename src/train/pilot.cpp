#include "train/pilot.hpp"

#include <utility>

#include "model/row_sample.hpp"

namespace gplvm {
namespace {

constexpr Index kLeastRows = 8192;
constexpr Index kRowsPerInducingInput = 32;
constexpr Index kMostAnchors = 2048;

/// So that a pilot fit costs about as much as the epochs after it, or else little.
Index step_limit(Index sample_rows, Index all_rows) {
  constexpr Index kLeastVisits = Index{1} << 23;
  return std::max<Index>(300, (kLeastVisits + 16 * all_rows) / sample_rows);
}

/// One row from each of `size` equal stretches of the table, so that sorted data are covered.
std::vector<Index> choose_rows(const Shard& shard, Index size, std::uint64_t seed) {
  std::vector<Index> rows;
  for (Index i = 0; i < size; ++i) {
    const Index first = i * shard.all_rows() / size;
    const Index length = (i + 1) * shard.all_rows() / size - first;
    const Index row = first + static_cast<Index>(scramble(scramble(seed) + i) % length);
    if (shard.overlap(row, 1).count > 0) rows.push_back(row - shard.first_row());
  }
  return rows;
}

/// The model of some of the rows. `model` is as it was on return.
Model select_rows(Model& model, const std::vector<Index>& rows) {
  std::vector<Matrix> arrays;
  for_each_row_array(model, [&](Matrix& array) {
    Matrix chosen = copy_rows(array.view(), rows);
    arrays.push_back(std::exchange(array, std::move(chosen)));
  });
  Model selected = model;
  auto next = arrays.begin();
  for_each_row_array(model, [&](Matrix& array) { array = std::move(*next++); });
  return selected;
}

}  // namespace

Index Pilot::size_for(const DataSurvey& survey, const RowFacts& facts, const FitOptions& options,
                      const Plan& plan) {
  const Index rows = survey.shard.all_rows();
  if (!options.pilot || plan.method != Method::svi || rows <= kMostRowsForCollapsed) return 0;
  // An encoder serves all rows as it is, and a neighbour's latent must not replace what is known.
  const bool known = facts.prior_mean.given() || facts.prior_variance.given() ||
                     !facts.time.empty() || options.frozen.latents;
  if (options.latent == Latent::encoder || known) return 0;
  // The average column needs as many entries in the sample as it would have with no holes.
  const double wanted =
      static_cast<double>(std::max(kLeastRows, kRowsPerInducingInput * options.inducing));
  const double density = static_cast<double>(survey.entries) /
                         (static_cast<double>(rows) * static_cast<double>(survey.columns));
  const double size = std::max(wanted, wanted / (4 * density));
  return 2 * size <= static_cast<double>(rows) ? static_cast<Index>(size) : 0;
}

Plan Pilot::plan_for(Plan plan) {
  if (plan.can_collapse()) plan.method = Method::collapsed;
  return plan;
}

Pilot::Pilot(const Observations& observations, Index size, std::uint64_t seed)
    : observations_(observations),
      rows_(choose_rows(observations.shard(), size, seed)),
      list_(observations.backend(), 1, std::ssize(rows_), observations.place_of_lists()) {
  observations.backend().from_host(list_.data, rows_);
}

void Pilot::fit(const Data& data, Model& start, const Plan& plan, Monitor& monitor,
                Problem& whole) const {
  const RowSample sample(data, rows_);
  DataSurvey survey = survey_data(sample.data(), observations_.shard().workers());
  survey.weighted = observations_.survey().weighted;  // The plan may count on holes that it missed.
  const Model sample_start = select_rows(start, rows_);
  const Observations observations(observations_.backend(), sample.data(), std::move(survey),
                                  standardization_of(sample_start));
  Problem problem(observations, sample.data().rows, sample_start, plan_for(plan), monitor.options);
  monitor.begin_pilot(
      step_limit(observations.shard().all_rows(), observations_.shard().all_rows()));
  problem.train(monitor);
  monitor.end_pilot();
  hand_on(problem, observations.shard(), sample_start, whole);
}

void Pilot::hand_on(const Problem& sample, const Shard& sample_shard, const Model& sample_start,
                    Problem& whole) const {
  Backend& backend = observations_.backend();
  const ParameterLayout& layout = whole.layout();
  backend.copy(View(sample.parameters(), 1, layout.global_count()),
               View(whole.parameters(), 1, layout.global_count()));

  if (layout.dims == 0) return;

  const Index sample_rows = sample_shard.all_rows();
  std::vector<Index> anchors(std::min(sample_rows, kMostAnchors));
  for (Index i = 0; i < std::ssize(anchors); ++i)
    anchors[i] = i * sample_rows / std::ssize(anchors);
  const auto of_anchors = [&](const Matrix& all) {
    return to_device(backend, ConstView(copy_rows(all.view(), anchors).view()));
  };
  // In the starting lengthscales, distances between starting latents are those between the rows.
  const Buffer<> relevance = to_device(backend, sample_start.relevance());
  const Buffer<> starts =
      of_anchors(sample_shard.gather(sample_start.latent_mean.view(), 0, sample_rows));
  backend.apply(starts.rows, starts.cols, ScaleColumns{starts, relevance.data, starts});

  const auto trained = sample.layout().row_arrays(sample.parameters());
  const auto arrays = layout.row_arrays(whole.parameters());
  const Buffer<Index> empty_rows = to_device(backend, observations_.survey().empty_rows);
  std::vector<Buffer<>> offered;
  std::vector<Buffer<>> priors;  // Of the empty rows, which keep them.
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    offered.push_back(of_anchors(sample_shard.gather(backend, trained[a], 0, sample_rows)));
    const View prior = priors.emplace_back(backend, empty_rows.cols, arrays[a].cols);
    backend.apply(prior.rows, prior.cols, GatherRows{arrays[a], empty_rows.data, prior});
  }

  const View means = layout.means(whole.parameters());
  for_each_chunk(layout.rows, backend.chunk_rows(means.cols), [&](Index first, Index count) {
    const RowArray points(backend, means.cols, count);
    const RowArray nearest(backend, 1, count);
    backend.fill(points.padded(), 0);
    backend.apply(points.rows, count, Transpose{means.row_range(first, count), points, false});
    backend.apply(points.rows, count, ScaleRows{points, relevance.data, points});
    backend.apply(1, count,
                  NearestAnchors{{}, points, starts.col_range(0, layout.dims), nearest.data});
    for (std::size_t a = 0; a < arrays.size(); ++a) {
      backend.apply(count, arrays[a].cols,
                    ScatterRows{offered[a], nearest.data, {first, count}, arrays[a]});
    }
  });

  for (std::size_t a = 0; a < arrays.size(); ++a) {
    backend.apply(list_.cols, arrays[a].cols, ScatterRows{trained[a], nullptr, rows(), arrays[a]});
    backend.apply(
        empty_rows.cols, arrays[a].cols,
        ScatterRows{priors[a], nullptr, {0, empty_rows.cols, empty_rows.data}, arrays[a]});
  }
  backend.synchronize();  // The buffers above are about to go.
}

}  // namespace gplvm
