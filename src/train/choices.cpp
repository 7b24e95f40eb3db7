#include "train/choices.hpp"

#include "model/side_information.hpp"
#include "ops/affine_statistics.hpp"
#include "ops/checks.hpp"

namespace gplvm {
namespace {

void refuse_if(bool condition, const char* reason) {
  if (condition) throw InvalidArgument(reason);
}

KernelForm form_of(const Data& data, const FitOptions& options) {
  return {options.kernel, options.latent_dim + data.rows.covariates.cols, options.windows};
}

void check_start(const DataSurvey& survey, const KernelForm& form, const FitOptions& options) {
  const Start& start = options.start;
  const auto check_matrix = [](std::string_view name, ConstView values, Index rows, Index cols) {
    allow_shape(name, values, rows, cols);
    require_range(name, values, Range::finite);
  };
  const auto check_vector = [](std::string_view name, std::span<const double> values, Index size,
                               Range range = Range::positive) {
    if (values.size() != 1 || range != Range::positive) allow_size(name, values, size);
    require_range(name, as_row(values), range);
  };
  check_matrix("start.latent_mean", start.latent_mean, survey.rows, options.latent_dim);
  check_matrix("start.inducing", start.inducing, options.inducing, form.dims());
  check_vector("start.lengthscale", start.lengthscale, form.lengthscale_count());
  check_vector("start.variance", start.variance, form.term_count());
  check_vector("start.shape", start.shape, form.shape_count());
  check_vector("start.noise_variance", start.noise_variance,
               options.noise_per_column ? survey.columns : 1);
  check_vector("start.offset", start.offset, survey.columns, Range::finite);
}

void check_sequences_are_whole(const RowFacts& facts, const Shard& shard) {
  if (facts.time.empty()) return;
  const bool one = facts.sequence.empty();
  const Matrix ends = shard.from_each(
      std::array{one ? 0 : facts.sequence.front(), one ? 0 : facts.sequence.back()});
  for (Index rank = 1; rank < ends.rows; ++rank) {
    refuse_if(ends(rank, 0) == ends(rank - 1, 1),
              "a sequence must not be split between workers; use no more workers than there are "
              "sequences");
  }
}

}  // namespace

void check_choices(const Data& data, const DataSurvey& survey, const FitOptions& options) {
  const RowFacts& facts = data.rows;
  const LikelihoodTraits& likelihood = traits_of(options.likelihood);
  check_row_facts(facts, survey.rows, options.latent_dim, options.latent, options.likelihood);
  refuse_if(options.latent_dim + facts.covariates.cols == 0,
            "latent_dim must be at least 1 unless there are covariates");
  require_inducing_limits(options.inducing, options.latent_dim + facts.covariates.cols);
  refuse_if(options.latent_dim == 0 && has_full_covariance(options.latent),
            "latent_dim is 0, so there is no latent to give a full covariance or an encoder");
  refuse_if(options.latent == Latent::encoder && options.start.latent_mean.given(),
            "an encoder computes the latents, so start.latent_mean cannot set them");
  refuse_if(options.time_scale > 0 && facts.time.empty(), "time_scale needs each row's time");
  refuse_if(options.noise_per_column && !likelihood.has_noise,
            "this likelihood has no noise, so it cannot have one per column");
  refuse_if(options.scale_per_column && likelihood.link != Link::identity,
            "counts and bits are not scaled, so they cannot have a scale per column");
  refuse_if(
      options.row_offsets && likelihood.link != Link::identity,
      "row offsets are learnt only for real values; give counts an exposure, and bits an offset");
  check_sequences_are_whole(facts, survey.shard);
  check_start(survey, form_of(data, options), options);
  check_values(options.likelihood, data, survey.shard.first_row());
}

bool needs_samples(const Data& data, const DataSurvey& survey, const FitOptions& options) {
  const bool uncertain =
      (!is_point(options.latent) && options.latent_dim > 0) || data.rows.covariate_variance.given();
  std::string cause;
  if (const KernelForm form = form_of(data, options); uncertain && !form.is_plain_rbf()) {
    if (survey.weighted) cause = "this kernel, at uncertain inputs and with holes or weights,";
    if (list_gather_links(form).empty()) cause = "this kernel at uncertain inputs";
  }
  if (has_full_covariance(options.latent)) cause = "a latent with a full covariance";
  if (options.likelihood != Likelihood::gaussian)
    cause = fmt::format("the {} likelihood", to_string(options.likelihood));
  if (cause.empty()) return false;
  if (options.method != Method::collapsed && options.covariance != Covariance::full) return true;
  throw InvalidArgument(fmt::format(
      "{} has no closed form, so it needs the svi method and the shared-basis covariance", cause));
}

}  // namespace gplvm
