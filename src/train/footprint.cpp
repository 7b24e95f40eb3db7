#include "train/footprint.hpp"

#include <algorithm>

#include "ops/room.hpp"
#include "train/lbfgs.hpp"

namespace gplvm {

// The factors count the arrays of each size that are alive at once.
Footprint estimate_footprint(const Backend& backend, const DataSurvey& survey, Index covariates,
                             const FitOptions& options, const Plan& plan) {
  const Index q = options.latent_dim;
  const Index m = options.inducing;
  const Index covariance = has_full_covariance(options.latent) ? packed_size(q) : 0;
  const Index free_values = options.latent == Latent::encoder ? 0 : q + std::max(q, covariance);
  const Index vectors =
      plan.method == Method::svi ? 1 : Lbfgs::vector_count(1 + survey.rows * free_values);
  const Index groups = plan.sampled || plan.groups.empty() ? 0 : std::ranges::max(plan.groups) + 1;
  const Index entry_width = survey.sparse ? 1 : survey.columns;
  const Index widest = std::max(
      {m, entry_width * (survey.weighted ? q : 1), q * q, groups > 0 ? 2 * packed_size(m) : 0});
  const Index chunk = std::min(backend.chunk_rows(widest), round_up(survey.rows, kRowPadding));

  const auto times = [](Index a, Index b) {
    return static_cast<double>(a) * static_cast<double>(b);
  };
  const double per_chunk_row = times(entry_width, survey.weighted ? q + 10 : 2) +
                               times(m, groups > 0 ? 3 * m : 12) + times(q, 2 * q + 20);
  return {times(survey.rows, 2 * (q + covariates) + covariance + std::max(q, free_values)) +
              times(survey.columns, m) + times(groups, packed_size(m)),
          times(survey.rows, free_values * vectors + 1),
          times(survey.columns, 8 * m) + times(m, (q + 24) * m) +
              times(groups, 9 * packed_size(m)) + per_chunk_row * static_cast<double>(chunk) +
              (survey.sparse ? times(survey.entries, q + 10) : 0)};
}

void require_room_for_fit(const Backend& backend, const Footprint& footprint, Place rows) {
  constexpr const char* kRemedy =
      "use fewer inducing inputs, latent dimensions or columns, the svi method, or more workers";
  const bool rows_on_host = backend.is_host() || rows == Place::pinned;
  const double on_host = footprint.model + (rows_on_host ? footprint.rows : 0);
  require_host_room(on_host + (backend.is_host() ? footprint.the_rest : 0), "this fit", kRemedy);
  require_room(backend, footprint.the_rest + (rows_on_host ? 0 : footprint.rows), "this fit",
               kRemedy);
}

}  // namespace gplvm
