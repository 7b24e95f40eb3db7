#include "model/time_prior.hpp"

#include <lapack.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "formulas/latents.hpp"
#include "gplvm/error.hpp"

namespace gplvm {
namespace {

constexpr Index kReach = 4;
// The share of white noise in the process. It keeps rows with nearly equal times apart.
constexpr double kNugget = 1e-6;

double correlation(double scaled_time) {
  const double r = std::numbers::sqrt3 * std::abs(scaled_time);
  return (1 - kNugget) * (1 + r) * std::exp(-r);
}

bool same_sequence(const RowFacts& rows, Index a, Index b) {
  return rows.sequence.empty() || rows.sequence[a] == rows.sequence[b];
}

/// Solves with a symmetric matrix of `reach` + 1 values per row, from its diagonal rightwards.
void solve_banded(std::span<double> band, Index reach, std::span<double> values) {
  const auto size = static_cast<lapack_int>(values.size());
  const auto off_diagonals = static_cast<lapack_int>(reach);
  const lapack_int stride = off_diagonals + 1;
  const lapack_int one = 1;
  lapack_int info = 0;
  LAPACK_dpbsv("L", &size, &off_diagonals, &one, band.data(), &stride, values.data(), &size, &info);
  if (info != 0) throw NumericalError("the time prior would not factorise");
}

}  // namespace

Matrix time_band(const RowFacts& rows, double time_scale) {
  Matrix band(std::ssize(rows.time), 2 * kReach + 2);
  Index before = 0;
  for (Index n = 0; n < band.rows; ++n) {
    before = n > 0 && same_sequence(rows, n - 1, n) ? std::min(before + 1, kReach) : 0;
    // The last column of the inverse covariance of these rows holds row n's regression on the rest.
    const Index first = n - before;
    std::array<double, (kReach + 1) * (kReach + 1)> covariance{};
    std::array<double, kReach + 1> column{};
    for (Index i = 0; i <= before; ++i) {
      for (Index j = i; j <= before; ++j) {
        covariance[i * (kReach + 1) + j - i] =
            i == j ? 1 : correlation((rows.time[first + j] - rows.time[first + i]) / time_scale);
      }
    }
    column[before] = 1;
    solve_banded(covariance, kReach, std::span(column).first(before + 1));
    for (Index i = 0; i <= before; ++i) {
      for (Index j = 0; j <= before; ++j)
        band(first + i, kReach + j - i) += column[i] * column[j] / column[before];
    }
    band(n, 2 * kReach + 1) = std::log(column[before]);
  }
  return band;
}

double estimate_time_scale(const RowFacts& rows, const Matrix& means,
                           std::span<const double> weights, std::span<const Index> empty_rows,
                           const Shard& shard) {
  std::vector<bool> empty(means.rows);
  for (const Index n : empty_rows) empty[n] = true;
  double scale = 1;
  for (Index lag = 1;; lag += 1 + lag / 4) {
    std::array<double, 4> sums{};
    auto& [pairs, time, products, squares] = sums;
    for (Index n = lag; n < means.rows; ++n) {
      if (empty[n] || empty[n - lag] || !same_sequence(rows, n - lag, n)) continue;
      pairs += 1;
      time += rows.time[n] - rows.time[n - lag];
      for (Index q = 0; q < std::ssize(weights); ++q) {
        products += weights[q] * means(n, q) * means(n - lag, q);
        squares += weights[q] * (std::pow(means(n, q), 2) + std::pow(means(n - lag, q), 2)) / 2;
      }
    }
    shard.sum(sums);
    if (pairs > 0) scale = time / pairs;
    if (lag >= shard.all_rows() || products < correlation(1) * squares) return scale;
  }
}

void smooth_over_time(const RowFacts& rows, const Matrix& band, View mean, View variance) {
  const LatentPrior prior{rows.prior_mean, rows.prior_variance};
  Matrix system(mean.rows, kReach + 1);
  std::vector<double> values(mean.rows);
  for (Index q = 0; q < mean.cols; ++q) {
    for (Index n = 0; n < mean.rows; ++n) {
      // In the prior's units, where the row's own prior had precision 1.
      const double deviation = prior.deviation(n, q);
      const double precision = std::max(deviation * deviation / variance(n, q), 1.0);
      std::copy_n(band.view().row(n) + kReach, kReach + 1, system.view().row(n));
      system(n, 0) += precision - 1;
      values[n] = precision * (mean(n, q) - prior.centre(n, q)) / deviation;
      variance(n, q) = deviation * deviation / system(n, 0);
    }
    solve_banded(system.values, kReach, values);
    for (Index n = 0; n < mean.rows; ++n)
      mean(n, q) = prior.centre(n, q) + prior.deviation(n, q) * values[n];
  }
}

}  // namespace gplvm
