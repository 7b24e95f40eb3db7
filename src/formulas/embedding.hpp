// The search for a new row's latent. Every row has its own step size and keeps its own best.
#pragma once

#include "formulas/latents.hpp"

namespace gplvm {

/// D x width: out = sum_d beta_d lines_g, for g = line_of[d] (or d if null).
struct SumOverColumns : ColumnSum {
  ConstView lines;
  const Index* line_of;
  const double* beta;
  double* out;

  GPLVM_FORMULA double term(Index d, Index j) const {
    return beta[d] * lines(line_of ? line_of[d] : d, j);
  }
  GPLVM_FORMULA void store(Index j, double total) const { out[j] = total; }
};

/// 1 x rows. The number, as a double, of the candidate that fits each row best.
struct BestCandidates : LaneMap {
  ConstView fits;  ///< candidates x rows
  const double* costs;
  double* best;

  Index cost() const { return fits.rows / 2; }
  template <class V>
  GPLVM_FORMULA void run(Index, Index n) const {
    V most = V{} - HUGE_VAL;
    V number{};
    for (Index c = 0; c < fits.rows; ++c) {
      const V fit = lanes<V>(fits(c, n)) - costs[c];
      number = fit > most ? V{} + static_cast<double>(c) : number;
      most = fit > most ? fit : most;
    }
    lanes<V>(best[n]) = number;
  }
};

/// rows x Q
struct ChooseStarts {
  const double* chosen;
  ConstView candidate_means;
  ConstView candidate_variances;
  LatentPrior prior;  ///< It takes the place of the standard one in the candidate's posterior.
  RowSet rows;
  View mean;
  View log_variance;

  Index cost() const { return 40; }
  GPLVM_FORMULA void operator()(Index i, Index q) const {
    const Index n = rows[i];
    const auto best = static_cast<Index>(chosen[i]);
    const double own = at_least(1 / candidate_variances(best, q), 1.0);
    const double prior_precision = 1 / (prior.deviation(n, q) * prior.deviation(n, q));
    const double precision = own - 1 + prior_precision;
    mean(n, q) =
        (own * candidate_means(best, q) + prior_precision * prior.centre(n, q)) / precision;
    log_variance(n, q) = -log(precision);
  }
};

/// Arrays over all rows of a search.
struct SearchState {
  View mean;  ///< This and the next are the trial.
  View log_variance;
  View best_mean;
  View best_log_variance;
  View step;  ///< This and the next are NewtonSteps' at the best point.
  View precision;
  double* best_value;
  double* rate;  ///< Zero once the row has finished.
  double* trials;
};

/// rows x Q, summing the KL term. Decides whether each row's trial is kept.
struct JudgeTrials : RowSum {
  SearchState state;
  RowSet rows;
  ConstView divergence;
  const double* data_term;
  double* kept;

  GPLVM_FORMULA double term(Index i, Index q) const { return divergence(i, q); }
  GPLVM_FORMULA void store(Index i, double total) const {
    // Near the optimum the values differ by rounding alone, while the gradient still leads on.
    constexpr double kSlack = 1e-4;
    double& best = state.best_value[rows[i]];
    double& rate = state.rate[rows[i]];
    const bool keep = rate > 0 && data_term[i] - total > best - kSlack;
    if (keep) best = at_least(data_term[i] - total, best);
    rate = keep ? at_most(1.5 * rate, 1.0) : rate / 4;
    kept[i] = keep ? 1 : 0;
  }
};

/// rows x Q. Makes the trial and the best point equal, with their steps, in favour of a trial that
/// is kept. A row finishes when its next move would be a tiny part of its posterior's deviation.
struct SettleTrials : RowSum {
  static constexpr double kLeastMove = 3e-3;
  static constexpr double kMostTrials = 50;
  SearchState state;
  RowSet rows;
  const double* kept;
  bool moves_variances;
  View step;  ///< This and the next are Q x rows.
  View precision;
  double* rates;

  Index cost() const { return 30; }
  GPLVM_FORMULA double term(Index i, Index q) const {
    const Index n = rows[i];
    settle(i, state.mean(n, q), state.best_mean(n, q));
    settle(i, state.log_variance(n, q), state.best_log_variance(n, q));
    settle(i, step(q, i), state.step(n, q));
    settle(i, precision(q, i), state.precision(n, q));
    const double misfit = moves_variances ? exp(state.log_variance(n, q)) * precision(q, i) - 1 : 0;
    return step(q, i) * step(q, i) * fabs(precision(q, i)) + misfit * misfit / 4;
  }
  GPLVM_FORMULA void store(Index i, double squared_move) const {
    double& rate = state.rate[rows[i]];
    const bool goes_on = ++state.trials[rows[i]] < kMostTrials &&
                         rate * rate * squared_move > kLeastMove * kLeastMove;
    rates[i] = rate = goes_on ? rate : 0;
    // A row that has no step must not pass for one that has converged.
    if (squared_move != squared_move) state.best_mean(rows[i], 0) = squared_move;
  }
  GPLVM_FORMULA void settle(Index i, double& trial, double& best) const {
    trial = best = kept[i] != 0 ? trial : best;
  }
};

}  // namespace gplvm
