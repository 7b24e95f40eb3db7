#include "model/offsets.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "formulas/sites.hpp"
#include "model/likelihood.hpp"

namespace gplvm {
namespace {

constexpr int kRounds = 10;

double geometric_mean(std::span<const double> values, const Shard& shard) {
  double total = 0;
  for (const double value : values) total += std::log(value);
  return std::exp(shard.total(total) / static_cast<double>(shard.all_rows()));
}

/// Each row's residuals, in the data's units: their weight, their sum, and the sum of squares.
Matrix sum_residuals(const Data& data, const DataSurvey& survey, const Standardization& from) {
  Matrix sums(survey.rows, 3);
  for_each_observed(data, [&](Index n, Index d, double value, double weight) {
    const double residual = value - from.offset[d] - from.of_row(n);
    if (data.weights.given()) weight /= from.typical_weight;
    sums(n, 0) += weight;
    sums(n, 1) += weight * residual;
    sums(n, 2) += weight * residual * residual;
  });
  return sums;
}

/// The variance within rows over that between them, by the method of moments.
double choose_shrinkage(const Matrix& sums, const DataSurvey& survey) {
  constexpr double kLimit = 1e6;
  std::array<double, 4> totals{};
  auto& [rows, weight, explained, squares] = totals;
  for (Index n = 0; n < sums.rows; ++n) {
    if (sums(n, 0) == 0) continue;
    rows += 1;
    weight += sums(n, 0);
    explained += sums(n, 1) * sums(n, 1) / sums(n, 0);
    squares += sums(n, 2);
  }
  survey.shard.sum(totals);
  const double within = (squares - explained) / (static_cast<double>(survey.entries) - rows);
  const double between = (explained - rows * within) / weight;
  return between > 0 ? std::clamp(within / between, 1 / kLimit, kLimit) : kLimit;
}

/// The offsets under which each column has its observed total. Half an event more keeps a column
/// with none finite.
std::vector<double> link_offsets(const Data& data, const DataSurvey& survey,
                                 const Standardization& from) {
  std::vector<double> offsets(survey.columns);
  // A log link is solved by the first round, and so is a logit without row offsets.
  const int rounds = from.link == Link::log || from.row_offset.rows == 0 ? 1 : kRounds;
  for (int round = 0; round < rounds; ++round) {
    Matrix totals(survey.columns, 2);
    for_each_observed(data, [&](Index n, Index d, double value, double) {
      totals(d, 0) += value;
      totals(d, 1) += PearsonResiduals::inverse(from.link, offsets[d] + from.of_row(n));
    });
    survey.shard.sum(totals.values);
    for (Index d = 0; d < survey.columns; ++d) {
      const auto level = [&](double events) {
        const double others = static_cast<double>(survey.counts[d]) - events;
        return std::log((events + 0.5) / (from.link == Link::logit ? others + 0.5 : 1));
      };
      offsets[d] += level(totals(d, 0)) - level(totals(d, 1));
    }
  }
  return offsets;
}

}  // namespace

Matrix known_row_offsets(const RowFacts& facts, double typical_exposure) {
  if (facts.offset.empty() && facts.exposure.empty()) return {};
  Matrix offsets(std::max(std::ssize(facts.offset), std::ssize(facts.exposure)), 2);
  for (Index n = 0; n < offsets.rows; ++n) {
    if (!facts.offset.empty()) offsets(n, 0) = facts.offset[n];
    if (!facts.exposure.empty()) offsets(n, 0) += std::log(facts.exposure[n] / typical_exposure);
  }
  return offsets;
}

void add_row_effects(const Data& data, const DataSurvey& survey, double shrinkage,
                     Standardization& standardization) {
  const Matrix sums = sum_residuals(data, survey, standardization);
  const std::vector<double>& scale = standardization.scale;
  const double within = std::inner_product(scale.begin(), scale.end(), scale.begin(), 0.0) /
                        static_cast<double>(scale.size());
  Matrix& offsets = standardization.row_offset;
  if (offsets.rows == 0) offsets = Matrix(survey.rows, 2);
  for (Index n = 0; n < survey.rows; ++n) {
    offsets(n, 0) += sums(n, 1) / (sums(n, 0) + shrinkage);
    offsets(n, 1) = within / (sums(n, 0) + shrinkage);
  }
}

void fit_offsets(const Data& data, const DataSurvey& survey, const FitOptions& options,
                 Model& model) {
  model.likelihood = options.likelihood;
  model.degrees_of_freedom = options.degrees_of_freedom;
  if (!data.rows.exposure.empty())
    model.typical_exposure = geometric_mean(data.rows.exposure, survey.shard);
  const Matrix known = known_row_offsets(data.rows, model.typical_exposure);
  Standardization result{.scale = std::vector<double>(survey.columns, 1),
                         .row_offset = known,
                         .link = traits_of(options.likelihood).link};
  const auto fit_columns = [&] {
    if (result.link == Link::identity) {
      result = find_standardization(data, survey, options.scale_per_column, result.row_offset);
    } else {
      result.offset = link_offsets(data, survey, result);
    }
    if (!options.start.offset.empty()) result.offset = options.start.offset;
  };
  fit_columns();
  for (int round = 0; options.row_offsets && round < kRounds; ++round) {
    result.row_offset = known;
    model.row_shrinkage = choose_shrinkage(sum_residuals(data, survey, result), survey);
    add_row_effects(data, survey, model.row_shrinkage, result);
    fit_columns();
  }
  model.offset = std::move(result.offset);
  model.scale = std::move(result.scale);
  model.typical_weight = result.typical_weight;
  model.row_offset = std::move(result.row_offset);
}

}  // namespace gplvm
