#include "model/side_information.hpp"

#include <unordered_set>

#include "model/likelihood.hpp"
#include "model/time_prior.hpp"
#include "ops/checks.hpp"

namespace gplvm {
namespace {

void check_times(const RowFacts& facts) {
  std::unordered_set<double> seen;
  for (Index n = 0; n < std::ssize(facts.time); ++n) {
    const double sequence = facts.sequence.empty() ? 0 : facts.sequence[n];
    const bool starts = n == 0 || (!facts.sequence.empty() && sequence != facts.sequence[n - 1]);
    if (starts && !seen.insert(sequence).second) {
      throw InvalidArgument(fmt::format(
          "a sequence's rows must be consecutive, but one resumes at row {}, counting from 0", n));
    }
    if (!starts && facts.time[n] < facts.time[n - 1]) {
      throw InvalidArgument(fmt::format(
          "time must not fall within a sequence, but goes from {} to {} at row {}, counting from 0",
          facts.time[n - 1], facts.time[n], n));
    }
  }
}

}  // namespace

void check_row_facts(const RowFacts& facts, Index rows, Index dims, Latent latent,
                     Likelihood likelihood) {
  const auto check_matrix = [&](std::string_view name, ConstView values, Index cols, Range range) {
    allow_shape(name, values, rows, cols);
    if (values.given()) require_range(name, values, range);
  };
  const auto check_vector = [&](std::string_view name, std::span<const double> values,
                                Range range) {
    allow_size(name, values, rows);
    if (!values.empty()) require_range(name, ConstView(values.data(), rows, 1), range);
  };
  check_matrix("prior_mean", facts.prior_mean, dims, Range::finite);
  check_matrix("prior_variance", facts.prior_variance, dims, Range::positive);
  check_matrix("covariates", facts.covariates, facts.covariates.cols, Range::finite);
  check_matrix("covariate_variance", facts.covariate_variance, facts.covariates.cols,
               Range::non_negative);
  check_vector("offset", facts.offset, Range::finite);
  check_vector("exposure", facts.exposure, Range::positive);
  check_vector("time", facts.time, Range::finite);
  check_vector("sequence", facts.sequence, Range::finite);

  const auto refuse = [](bool condition, const char* reason) {
    if (condition) throw InvalidArgument(reason);
  };
  const bool timed = !facts.time.empty();
  refuse(!facts.sequence.empty() && !timed, "sequence needs time");
  refuse(!facts.exposure.empty() && traits_of(likelihood).link != Link::log,
         "exposure is for the poisson and negative-binomial likelihoods; others take an offset");
  refuse((latent == Latent::point || dims == 0) &&
             (timed || facts.prior_mean.given() || facts.prior_variance.given()),
         "a prior, by row or over time, needs latents that have one: point latents do not");
  refuse(latent == Latent::encoder && timed,
         "an encoder reads one row at a time, so it cannot follow a prior over time");
  check_times(facts);
}

void check_rows_for(const Model& model, const Data& data, Index rows) {
  const RowFacts& facts = data.rows;
  check_row_facts(facts, rows, model.latent_dim(), model.latent, model.likelihood);
  if (facts.covariates.cols != model.covariate_count) {
    throw InvalidArgument(fmt::format("the model has {} covariates, but the rows have {}",
                                      model.covariate_count, facts.covariates.cols));
  }
  if (!facts.time.empty() && model.time_scale == 0)
    throw InvalidArgument("the rows have times, but the model has no prior over time");
  if (facts.exposure.empty() != (model.typical_exposure == 0)) {
    throw InvalidArgument(facts.exposure.empty() ? "the model needs each row's exposure"
                                                 : "the model was fitted without exposure");
  }
  if (model.row_offset.rows > 0 && model.row_shrinkage == 0 && facts.exposure.empty() &&
      facts.offset.empty())
    throw InvalidArgument("the model needs each row's offset");
  check_values(model.likelihood, data);
}

SideInformation::SideInformation(Backend& backend, const RowFacts& facts, double time_scale) {
  const auto place = [&](ConstView host) {
    return host.given() ? ConstView(arrays_.emplace_back(to_device(backend, host))) : ConstView();
  };
  inputs_ = {{place(facts.prior_mean), place(facts.prior_variance)},
             place(facts.covariates),
             place(facts.covariate_variance)};
  if (time_scale > 0) inputs_.prior.band = place(time_band(facts, time_scale).view());
}

}  // namespace gplvm
