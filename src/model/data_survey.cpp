#include "model/data_survey.hpp"

#include <omp.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "ops/checks.hpp"

namespace gplvm {
namespace {

constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;

/// Calls work(part, first, end) on copies of `blank`, for stretches of rows that the shape decides.
template <class Part, class Work>
std::vector<Part> in_parts(const DataSurvey& survey, const Part& blank, Work work) {
  constexpr Index kMostParts = 32;
  constexpr Index kLeastCells = Index{1} << 19;
  const Index count =
      std::clamp<Index>(survey.rows / divide_up(kLeastCells, survey.columns), 1, kMostParts);
  std::vector<Part> parts(count, blank);
#pragma omp parallel for schedule(dynamic) num_threads(survey.threads) if (count > 1)
  for (Index i = 0; i < count; ++i) {
    Part own = blank;  // Apart from the others, so that threads share no cache line.
    work(own, survey.rows * i / count, survey.rows * (i + 1) / count);
    parts[i] = std::move(own);
  }
  return parts;
}

struct Tally {
  struct Entry {
    Index row;
    Index column;
    double value;
  };
  std::vector<std::uint64_t> counts;
  std::vector<Index> empty_rows;
  double log_weights = 0;
  std::uint64_t digest = 0;
  std::optional<Entry> infinite;

  /// `origin` is the number, in the whole table, of the data's first row.
  void add(const Data& data, Index first, Index end, Index origin) {
    Index next_row = first;
    const auto reach = [&](Index row) {
      while (next_row < row) empty_rows.push_back(next_row++);
      next_row = row + 1;
    };
    const std::uint64_t width = counts.size();
    std::uint64_t hashes = 0;
    for_each_observed(data, first, end, [&](Index n, Index d, double value, double weight) {
      if (std::isinf(value) && !infinite) infinite = Entry{origin + n, d, value};
      ++counts[d];
      reach(n);
      std::uint64_t key = kGolden * ((origin + n) * width + d + 1);
      if (weight != 1) {
        log_weights += std::log(weight);
        key = scramble(key + std::bit_cast<std::uint64_t>(weight));
      }
      // A sum, so that it is the same however the rows are dealt out.
      hashes += scramble(key + std::bit_cast<std::uint64_t>(value));
    });
    reach(end);
    digest = hashes;
  }
};

struct ColumnMoments {
  double weight = 0;
  double mean = 0;  // Exact for a constant column.
  double squares = 0;
  bool varies = false;

  /// Chan, Golub and LeVeque's update.
  void join(const ColumnMoments& other) {
    if (other.weight == 0) return;
    const double gap = weight > 0 ? other.mean - mean : 0;
    const double share = other.weight / (weight + other.weight);
    mean = weight > 0 ? mean + share * gap : other.mean;
    squares += other.squares + weight * share * gap * gap;
    varies = varies || other.varies || gap != 0;
    weight += other.weight;
  }
};
using Moments = std::vector<ColumnMoments>;

void join(Moments& moments, const Moments& others) {
  for (std::size_t d = 0; d < moments.size(); ++d) moments[d].join(others[d]);
}

Moments moments_of_rows(const Data& data, const Matrix& row_offset, Index columns, Index first,
                        Index end) {
  const auto for_each = [&](auto visit) {
    for_each_observed(data, first, end, [&](Index n, Index d, double value, double weight) {
      visit(d, row_offset.rows > 0 ? value - row_offset(n, 0) : value, weight);
    });
  };
  Moments moments(columns);
  std::vector<double> origins(columns);
  for_each([&](Index d, double value, double weight) {
    ColumnMoments& column = moments[d];
    if (column.weight == 0) origins[d] = value;
    column.varies = column.varies || value != origins[d];
    column.weight += weight;
    column.mean += weight * (value - origins[d]);
  });
  for (Index d = 0; d < columns; ++d) {
    if (moments[d].weight > 0) moments[d].mean = origins[d] + moments[d].mean / moments[d].weight;
  }
  for_each([&](Index d, double value, double weight) {
    moments[d].squares += weight * (value - moments[d].mean) * (value - moments[d].mean);
  });
  return moments;
}

Moments find_moments(const Data& data, const DataSurvey& survey, const Matrix& row_offset) {
  const Moments blank(survey.columns);
  Moments own = blank;
  // Both passes take a block before the next, so that a mapped file is read once.
  constexpr Index kBlockRows = 4096;
  const auto add_rows = [&](Moments& part, Index first, Index end) {
    for (; first < end; first += kBlockRows)
      join(part, moments_of_rows(data, row_offset, survey.columns, first,
                                 std::min(end, first + kBlockRows)));
  };
  for (const Moments& part : in_parts(survey, blank, add_rows)) join(own, part);

  std::vector<double> packed;
  for (const ColumnMoments& column : own)
    packed.insert(packed.end(),
                  {column.weight, column.mean, column.squares, column.varies ? 1.0 : 0});
  const Matrix each = survey.shard.from_each(packed);
  Moments all = blank;
  for (Index worker = 0; worker < each.rows; ++worker) {
    for (Index d = 0; d < survey.columns; ++d) {
      const double* values = each.view().row(worker) + 4 * d;
      all[d].join({values[0], values[1], values[2], values[3] != 0});
    }
  }
  return all;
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
    if (survey.counts[d] < survey.shard.all_rows()) {
      means[d] =
          evidence > 0 ? means[d] + (common - means[d]) * (within / (evidence + within)) : common;
    }
  }
}

}  // namespace

DataSurvey survey_data(const Data& data, const Workers& workers, int threads) {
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
  if (survey.columns > kMaxColumns) {
    throw InvalidArgument(
        fmt::format("data must have at most {} columns, not {}", kMaxColumns, survey.columns));
  }

  survey.threads = threads > 0 ? threads : omp_get_max_threads();
  survey.shard = Shard(workers, survey.rows);
  const Shard& shard = survey.shard;
  const auto form = static_cast<double>(2 * survey.columns + (survey.sparse ? 1 : 0));
  if (shard.total(shard.leaders(form) == form ? 0 : 1) > 0) {
    throw InvalidArgument("the workers' data differ in their columns, or in being sparse");
  }

  Tally all{std::vector<std::uint64_t>(survey.columns)};
  const auto add_rows = [&](Tally& part, Index first, Index end) {
    part.add(data, first, end, shard.first_row());
  };
  for (const Tally& part : in_parts(survey, all, add_rows)) {
    if (const auto& entry = part.infinite) {
      throw InvalidArgument(fmt::format("data must not hold {}, as at ({}, {})", entry->value,
                                        entry->row, entry->column));
    }
    std::ranges::transform(all.counts, part.counts, all.counts.begin(), std::plus());
    std::ranges::copy(part.empty_rows, std::back_inserter(survey.empty_rows));
    all.log_weights += part.log_weights;
    survey.digest += part.digest;
  }
  shard.sum(all.counts);
  shard.sum(std::span(&survey.digest, 1));
  survey.counts.assign(all.counts.begin(), all.counts.end());
  survey.log_weights = shard.total(all.log_weights);
  survey.entries = std::accumulate(survey.counts.begin(), survey.counts.end(), Index{0});
  survey.weighted = shard.total(data.weights.given() ? 1 : 0) > 0 || survey.sparse ||
                    survey.entries < shard.all_rows() * survey.columns;
  return survey;
}

Standardization find_standardization(const Data& data, const DataSurvey& survey, bool per_column,
                                     const Matrix& row_offset) {
  const Moments moments = find_moments(data, survey, row_offset);
  Standardization result{
      .typical_weight = std::exp(survey.log_weights / static_cast<double>(survey.entries)),
      .row_offset = row_offset};
  std::vector<double> deviations;  // Of the columns that vary.
  double squares = 0;
  double freedom = 0;
  for (Index d = 0; d < survey.columns; ++d) {
    result.offset.push_back(moments[d].mean);
    if (survey.counts[d] < 2) continue;
    if (moments[d].varies) deviations.push_back(std::sqrt(moments[d].squares / moments[d].weight));
    const auto count = static_cast<double>(survey.counts[d]);
    squares += moments[d].squares / moments[d].weight * count;
    freedom += survey.counts[d] < survey.shard.all_rows() ? count - 1 : count;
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

// Columns are compared by two independent sums of 64-bit hashes of their (row, weight) pairs.
std::vector<Index> find_column_patterns(const Data& data, const DataSurvey& survey) {
  std::vector<std::uint64_t> hashes(2 * survey.columns);
  const auto add_rows = [&](std::vector<std::uint64_t>& part, Index first, Index end) {
    for_each_observed(data, first, end, [&](Index n, Index d, double, double weight) {
      const auto bits = std::bit_cast<std::uint64_t>(weight);
      const std::uint64_t row = kGolden * (survey.shard.first_row() + n + 1);
      part[2 * d] += scramble(scramble(row) + bits);
      part[2 * d + 1] += scramble(scramble(bits) ^ row);
    });
  };
  for (const auto& part : in_parts(survey, hashes, add_rows))
    std::ranges::transform(hashes, part, hashes.begin(), std::plus());
  survey.shard.sum(hashes);

  std::map<std::pair<std::uint64_t, std::uint64_t>, Index> numbers;
  std::vector<Index> patterns;
  for (Index d = 0; d < survey.columns; ++d) {
    patterns.push_back(
        numbers.try_emplace({hashes[2 * d], hashes[2 * d + 1]}, std::ssize(numbers)).first->second);
  }
  return patterns;
}

}  // namespace gplvm
