// What a fit decides before it starts: the form of the bound, the optimiser and the device.
#pragma once

#include <vector>

#include "gplvm/fit.hpp"
#include "model/data_survey.hpp"

namespace gplvm {

inline constexpr Index kMostRowsForCollapsed = 20000;

/// The same in every worker.
struct Plan {
  std::vector<Index> groups;  ///< Of each column under a full covariance; none for complete data.
  bool sampled = false;
  Method method = Method::collapsed;

  bool can_collapse() const { return !sampled; }
};

/// Throws InvalidArgument, naming the option.
void check_options(const FitOptions& options);

std::vector<Index> find_groups(const Data& data, const DataSurvey& survey, bool shared_noise);
Plan make_plan(const Data& data, const DataSurvey& survey, const FitOptions& options);
Device choose_device(const FitOptions& options, Method method, const Shard& shard);

}  // namespace gplvm
