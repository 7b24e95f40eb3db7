#include "model/data_survey.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "ops/checks.hpp"

namespace gplvm {
namespace {

struct ColumnMoments {
  double first = 0;  // Sums are taken about it, so that a constant column comes out exactly so.
  double weight = 0;
  double mean = 0;
  double squares = 0;
  bool varies = false;
};

std::vector<ColumnMoments> find_moments(const Data& data, Index columns) {
  std::vector<ColumnMoments> moments(columns);
  for_each_observed(data, [&](Index, Index d, double value, double weight) {
    ColumnMoments& column = moments[d];
    if (column.weight == 0) column.first = value;
    column.varies = column.varies || value != column.first;
    column.weight += weight;
    column.mean += weight * (value - column.first);
  });
  for (ColumnMoments& column : moments) {
    if (column.weight > 0) column.mean = column.first + column.mean / column.weight;
  }
  for_each_observed(data, [&](Index, Index d, double value, double weight) {
    moments[d].squares += weight * (value - moments[d].mean) * (value - moments[d].mean);
  });
  return moments;
}

/// The mean of a column with few entries is mostly those entries' own variation. So each mean moves
/// towards the columns' common one, by as much as the spread between the columns allows.
void shrink_means(const DataSurvey& survey, double within, std::vector<double>& means) {
  const auto over_columns = [&](auto term) {
    double total = 0;
    double used = 0;
    for (Index d = 0; d < survey.columns; ++d) {
      if (survey.counts[d] == 0) continue;
      total += term(means[d], static_cast<double>(survey.counts[d]));
      ++used;
    }
    return total / used;
  };
  const double common = over_columns([](double mean, double) { return mean; });
  const double between = std::max(0.0, over_columns([&](double mean, double count) {
                                    return (mean - common) * (mean - common) - within / count;
                                  }));
  for (Index d = 0; d < survey.columns; ++d) {
    const double evidence = static_cast<double>(survey.counts[d]) * between;
    if (survey.counts[d] < survey.rows) {
      means[d] =
          evidence > 0 ? means[d] + (common - means[d]) * (within / (evidence + within)) : common;
    }
  }
}

}  // namespace

DataSurvey survey_data(const Data& data) {
  DataSurvey survey;
  if (const auto* sparse = std::get_if<SparseView>(&data.values)) {
    require_pattern("data", sparse->pattern);
    require_size("data.values", sparse->values, std::ssize(sparse->pattern.columns));
    require_on_host("data.values", sparse->values.data(), std::ssize(sparse->values));
    if (data.weights.given()) throw InvalidArgument("weights are for dense data only");
    survey = {.rows = sparse->pattern.rows(),
              .columns = sparse->pattern.cols,
              .sparse = !sparse->absent_is_zero};
  } else {
    std::visit(
        [&](auto view) {
          require_host_shape("data", view, view.rows, view.cols);
          survey = {.rows = view.rows, .columns = view.cols};
        },
        std::get<DataView>(data.values));
    allow_shape("weights", data.weights, survey.rows, survey.columns);
    if (data.weights.given()) require_on_host("weights", data.weights.data, data.weights.size());
    if (data.weights.given()) require_range("weights", data.weights, Range::non_negative);
  }
  if (survey.columns < 1) throw InvalidArgument("data must have at least one column");

  survey.counts.resize(survey.columns);
  Index next_row = 0;
  const auto reach = [&](Index row) {
    while (next_row < row) survey.empty_rows.push_back(next_row++);
    next_row = row + 1;
  };
  for_each_observed(data, [&](Index n, Index d, double value, double weight) {
    if (std::isinf(value))
      throw InvalidArgument(fmt::format("data must not hold {}, as at ({}, {})", value, n, d));
    ++survey.counts[d];
    reach(n);
    if (weight != 1) survey.log_weights += std::log(weight);
  });
  reach(survey.rows);
  survey.entries = std::accumulate(survey.counts.begin(), survey.counts.end(), Index{0});
  survey.weighted =
      survey.sparse || data.weights.given() || survey.entries < survey.rows * survey.columns;
  return survey;
}

Standardization find_standardization(const Data& data, const DataSurvey& survey, bool per_column) {
  const std::vector<ColumnMoments> moments = find_moments(data, survey.columns);
  Standardization result{.typical_weight =
                             std::exp(survey.log_weights / static_cast<double>(survey.entries))};
  std::vector<double> deviations;  // Of the columns that vary.
  double squares = 0;
  double freedom = 0;
  for (Index d = 0; d < survey.columns; ++d) {
    result.offset.push_back(moments[d].mean);
    if (survey.counts[d] < 2) continue;
    if (moments[d].varies) deviations.push_back(std::sqrt(moments[d].squares / moments[d].weight));
    const auto count = static_cast<double>(survey.counts[d]);
    squares += moments[d].squares / moments[d].weight * count;
    freedom += survey.counts[d] < survey.rows ? count - 1 : count;
  }
  if (!std::isfinite(squares))
    throw InvalidArgument("data are too large: their variance overflows");
  if (!deviations.empty() && !std::isnormal(squares / freedom)) {
    throw InvalidArgument("data are too small: their variance underflows");
  }
  const double overall = squares > 0 ? std::sqrt(squares / freedom) : 1;
  result.scale.assign(survey.columns, overall);
  // Columns in units of their own say nothing about each other, so only an empty one's mean moves.
  shrink_means(survey, squares > 0 && !per_column ? squares / freedom : 0, result.offset);
  if (!per_column || deviations.empty()) return result;

  const auto median = deviations.begin() + (std::ssize(deviations) - 1) / 2;
  std::ranges::nth_element(deviations, median);
  for (Index d = 0; d < survey.columns; ++d) {
    // A column that only rounding keeps from being constant must not be blown up to unit size.
    const double rounding =
        64 * std::numeric_limits<double>::epsilon() * std::max(std::abs(moments[d].mean), *median);
    const double deviation = std::sqrt(moments[d].squares / moments[d].weight);
    result.scale[d] = deviation > rounding ? deviation : *median;
  }
  return result;
}

// Columns are compared by two independent 64-bit hashes of their (row, weight) pairs.
std::vector<Index> find_column_patterns(const Data& data, const DataSurvey& survey) {
  using Hash = std::pair<std::uint64_t, std::uint64_t>;
  std::vector<Hash> hashes(survey.columns, {1, 2});
  for_each_observed(data, [&](Index n, Index d, double, double weight) {
    const auto bits = std::bit_cast<std::uint64_t>(weight);
    hashes[d] = {scramble(scramble(hashes[d].first + n) + bits),
                 scramble(scramble(hashes[d].second ^ bits) ^ n)};
  });
  std::map<Hash, Index> numbers;
  std::vector<Index> patterns;
  for (const Hash& hash : hashes)
    patterns.push_back(numbers.try_emplace(hash, std::ssize(numbers)).first->second);
  return patterns;
}

}  // namespace gplvm
