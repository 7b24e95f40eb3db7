// What the host learns of the data in a few passes, before any of it goes to a device.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "gplvm/data.hpp"
#include "gplvm/model.hpp"
#include "model/likelihood.hpp"
#include "model/shard.hpp"

namespace gplvm {

/// Calls visit(row, column, value, weight) for each observed entry of rows [first, end), in order.
template <class Visit>
void for_each_observed(const Data& data, Index first, Index end, Visit visit) {
  if (const auto* sparse = std::get_if<SparseView>(&data.values)) {
    for (Index n = first; n < std::min(end, sparse->pattern.rows()); ++n) {
      Index next = 0;
      const auto visit_zeros_before = [&](Index column) {
        for (; sparse->absent_is_zero && next < column; ++next) visit(n, next, 0.0, 1.0);
        next = column + 1;
      };
      for (Index e = sparse->pattern.row_starts[n]; e < sparse->pattern.row_starts[n + 1]; ++e) {
        const Index column = sparse->pattern.columns[e];
        visit_zeros_before(column);
        if (!std::isnan(sparse->values[e])) visit(n, column, sparse->values[e], 1.0);
      }
      visit_zeros_before(sparse->pattern.cols);
    }
    return;
  }
  std::visit(
      [&](auto view) {
        for (Index n = first; n < std::min(end, view.rows); ++n) {
          for (Index d = 0; d < view.cols; ++d) {
            const double value = view(n, d);
            const double weight = data.weights.given() ? data.weights(n, d) : 1;
            if (weight != 0 && !std::isnan(value)) visit(n, d, value, weight);
          }
        }
      },
      std::get<DataView>(data.values));
}

template <class Visit>
void for_each_observed(const Data& data, Visit visit) {
  for_each_observed(data, 0, std::numeric_limits<Index>::max(), visit);
}

/// Apart from `rows` and `empty_rows`, it describes the rows of all workers together.
struct DataSurvey {
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;          ///< Those that are observed.
  std::vector<Index> counts;  ///< Per column.
  std::vector<Index> empty_rows;
  double log_weights = 0;    ///< Their sum over the observed entries.
  bool sparse = false;       ///< Whether tiles are, which those of a zero-filled matrix are not.
  bool weighted = false;     ///< Whether entries may differ in weight, if only by being holes.
  std::uint64_t digest = 0;  ///< Of the observed entries' places, values and weights.
  Shard shard;
  int threads = 1;  ///< For the host's passes over the data, whose results do not depend on it.
};

/// Throws InvalidArgument for malformed data, an infinite value or a weight out of range. Zero
/// threads take OpenMP's default.
DataSurvey survey_data(const Data& data, const Workers& workers = {}, int threads = 1);

struct Standardization {
  std::vector<double> offset;
  std::vector<double> scale;
  double typical_weight = 1;
  Matrix row_offset;  ///< As Model's, for this worker's rows.
  Link link =
      Link::identity;  ///< Under any other, offsets go to the likelihood and not the values.

  double of_row(Index n) const { return row_offset.rows > 0 ? row_offset(n, 0) : 0; }
};

inline Standardization standardization_of(const Model& model) {
  return {model.offset, model.scale, model.typical_weight, model.row_offset,
          traits_of(model.likelihood).link};
}

/// Centres each column, and scales all by one deviation or each by its own.
Standardization find_standardization(const Data& data, const DataSurvey& survey, bool per_column,
                                     const Matrix& row_offset = {});

/// For each column, the number of its pattern of weights, counting from 0 as they first appear.
std::vector<Index> find_column_patterns(const Data& data, const DataSurvey& survey);

}  // namespace gplvm
