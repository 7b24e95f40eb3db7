#include "train/plan.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "gplvm/weighted_ops.hpp"
#include "ops/checks.hpp"
#include "train/choices.hpp"
#include "train/svi_schedule.hpp"

namespace gplvm {
namespace {

// Rows per step times M^2. Around here, what an H100 saves over a fit repays starting it.
constexpr double kLeastWorkForGpu = 2.5e6;

void require_between(std::string_view name, Index value, Index low, Index high) {
  if (value < low || value > high) {
    throw InvalidArgument(fmt::format("{} must be from {} to {}, not {}", name, low, high, value));
  }
}

/// Whether to give up full covariances, which cost M^2 for each group that a row touches.
bool choose_sampling(const FitOptions& options, const DataSurvey& survey,
                     const std::vector<Index>& group_of) {
  // The values in one array of packed covariances, of which a fit holds about eight.
  constexpr Index kComfortableValues = Index{1} << 23;
  constexpr Index kMostValues = Index{1} << 27;
  constexpr Index kFewGroupsPerRow = 200;
  constexpr Index kSmallWork = 200'000'000;
  if (!survey.weighted) return false;  // Complete columns share a basis exactly.
  require_between("inducing, for data with holes,", options.inducing, 1, kMaxWeightedInducing);
  const Index groups = std::ranges::max(group_of) + 1;
  const Index values = groups * packed_size(options.inducing);
  if (options.covariance == Covariance::full || options.method == Method::collapsed) {
    if (values <= kMostValues) return false;
    throw InvalidArgument(
        fmt::format("a full covariance for each of {} patterns of holes would take about {} GiB; "
                    "use the shared-basis covariance or fewer inducing inputs",
                    groups, values >> 24));
  }
  const Index per_row = survey.sparse ? survey.entries / survey.shard.all_rows() : groups;
  const bool cheap = per_row <= kFewGroupsPerRow || values <= kSmallWork / survey.shard.all_rows();
  return options.covariance == Covariance::shared_basis || values > kComfortableValues || !cheap;
}

Method choose_method(const FitOptions& options, Index rows) {
  if (options.method != Method::automatic) return options.method;
  return options.batch_size > 0 || rows > kMostRowsForCollapsed ? Method::svi : Method::collapsed;
}

}  // namespace

void check_options(const FitOptions& options) {
  constexpr Index kHuge = Index{1} << 40;
  require_between("latent_dim", options.latent_dim, 0, kMaxLatentDim);
  require_between("inducing", options.inducing, 1, kMaxInducing);
  require_between("encoder_width", options.encoder_width, 1, kMaxEncoderWidth);
  require_range("time_scale", ConstView(&options.time_scale, 1, 1), Range::non_negative);
  check_degrees_of_freedom(options.degrees_of_freedom);
  require_between("batch_size", options.batch_size, 0, kHuge);
  require_between("max_steps", options.max_steps, 0, kHuge);
  require_between("threads", options.threads, 0, kMaxThreads);
  require_range("tolerance", ConstView(&options.tolerance, 1, 1), Range::non_negative);
  require_range("checkpoint.seconds", ConstView(&options.checkpoint.seconds, 1, 1),
                Range::non_negative);
  if (options.checkpoint.resume && options.checkpoint.path.empty()) {
    throw InvalidArgument("resume needs the path of a checkpoint");
  }
  if (options.method == Method::collapsed && options.batch_size > 0) {
    throw InvalidArgument("batch_size is for the svi method: the collapsed one uses every row");
  }
  if (options.method == Method::collapsed && options.covariance == Covariance::shared_basis) {
    throw InvalidArgument("the shared-basis covariance needs the svi method");
  }
}

std::vector<Index> find_groups(const Data& data, const DataSurvey& survey, bool shared_noise) {
  if (!survey.weighted) return {};
  if (shared_noise) return find_column_patterns(data, survey);
  std::vector<Index> groups(survey.columns);
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

Plan make_plan(const Data& data, const DataSurvey& survey, const FitOptions& options) {
  if (needs_samples(data, survey, options)) return {{}, true, Method::svi};
  Plan plan{find_groups(data, survey, !options.noise_per_column)};
  plan.sampled = choose_sampling(options, survey, plan.groups);
  plan.method = plan.can_collapse() ? choose_method(options, survey.shard.all_rows()) : Method::svi;
  return plan;
}

Device choose_device(const FitOptions& options, Method method, const Shard& shard) {
  if (options.device.kind != Device::Kind::automatic) return options.device;
  const Index rows = shard.all_rows();
  const Index step_rows = method == Method::svi ? svi_batch_size(options, rows) : rows;
  const double work = static_cast<double>(step_rows) * std::pow(options.inducing, 2);
  const Index gpus = work < kLeastWorkForGpu ? 0 : std::ssize(find_cuda_devices().devices);
  return gpus > 0 ? Device::cuda(static_cast<int>(options.device.index % gpus)) : Device::cpu();
}

}  // namespace gplvm
