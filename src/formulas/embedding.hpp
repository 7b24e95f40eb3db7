// The search for a new row's latent. Every row has its own step size and keeps its own best.
#pragma once

#include "formulas/latents.hpp"

namespace gplvm {

/// 1 x rows. Starts each row at the candidate that fits it best, prior included.
struct ChooseStarts {
  ConstView fits;  ///< candidates x rows
  const double* prior_costs;
  ConstView candidate_means;
  ConstView candidate_variances;
  LatentPrior prior;  ///< It takes the place of the standard one in the candidate's posterior.
  View mean;
  View log_variance;

  Index cost() const { return 2 * fits.rows; }
  GPLVM_FORMULA void operator()(Index, Index n) const {
    Index best = 0;
    for (Index c = 1; c < fits.rows; ++c) {
      if (fits(c, n) - prior_costs[c] > fits(best, n) - prior_costs[best]) best = c;
    }
    for (Index q = 0; q < mean.cols; ++q) {
      const double own = at_least(1 / candidate_variances(best, q), 1.0);
      const double prior_precision = 1 / (prior.deviation(n, q) * prior.deviation(n, q));
      const double precision = own - 1 + prior_precision;
      mean(n, q) =
          (own * candidate_means(best, q) + prior_precision * prior.centre(n, q)) / precision;
      log_variance(n, q) = -log(precision);
    }
  }
};

/// rows x Q, summing the KL term. Decides whether each row's trial is kept.
struct JudgeTrials : RowSum {
  ConstView divergence;
  const double* data_term;
  double* best_value;
  double* rate;
  double* kept;

  GPLVM_FORMULA double term(Index n, Index q) const { return divergence(n, q); }
  GPLVM_FORMULA void store(Index n, double total) const {
    // Near the optimum the values differ by rounding alone, while the gradient still leads on.
    constexpr double kSlack = 1e-4;
    const bool keep = data_term[n] - total > best_value[n] - kSlack;
    if (keep) best_value[n] = at_least(data_term[n] - total, best_value[n]);
    rate[n] = keep ? at_most(1.5 * rate[n], 1.0) : rate[n] / 4;
    kept[n] = keep ? 1 : 0;
  }
};

/// Makes `trial` and `best` equal, in favour of the trial where it is kept. Row (or, if
/// feature-major, column) n belongs to the data's row n.
struct SettleTrials {
  const double* kept;
  bool feature_major;
  View trial;
  View best;

  GPLVM_FORMULA void operator()(Index i, Index j) const {
    if (kept[feature_major ? j : i] != 0) {
      best(i, j) = trial(i, j);
    } else {
      trial(i, j) = best(i, j);
    }
  }
};

}  // namespace gplvm
