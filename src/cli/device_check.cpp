#include "cli/device_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <type_traits>
#include <utility>

#include "gplvm/fit.hpp"
#include "gplvm/ops.hpp"
#include "gplvm/weighted_ops.hpp"

namespace gplvm::cli {
namespace {

// Primes, so that every tile size leaves a ragged edge.
constexpr Index kN = 331;
constexpr Index kM = 67;
constexpr Index kQ = 7;
constexpr Index kD = 5;
constexpr Index kPacked = kM * (kM + 1) / 2;

template <class T>
constexpr double kTolerance = std::is_same_v<T, float> ? 2e-5 : 1e-11;

/// The same values on every call with one seed, so that all devices see one problem.
class Draws {
 public:
  Matrix operator()(Index rows, Index cols, double low, double high) {
    std::uniform_real_distribution<double> uniform(low, high);
    Matrix matrix(rows, cols);
    for (double& value : matrix.values) value = uniform(engine_);
    return matrix;
  }

 private:
  std::mt19937_64 engine_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): meant to repeat.
};

Model draw_model(Draws& draw) {
  return {.latent_mean = draw(kN, kQ, -1.5, 1.5),
          .latent_variance = draw(kN, kQ, 0.01, 0.5),
          .inducing = draw(kM, kQ, -1.5, 1.5),
          .kernel = {"rbf", draw(1, kQ, 1, 2).values, {1.3}},
          .noise_variance = {0.1},
          .offset = std::vector<double>(kD, 0.0),
          .scale = std::vector<double>(kD, 1.0)};
}

/// Rows with no entries, with all, and with every other subset of the columns.
SparseMatrix ragged_pattern() {
  SparseMatrix matrix{.cols = kD};
  for (Index n = 0; n < kN; ++n) {
    for (std::int32_t d = 0; d < kD; ++d) {
      if ((n >> d) % 2 == 1) matrix.columns.push_back(d);
    }
    matrix.row_starts.push_back(std::ssize(matrix.columns));
  }
  return matrix;
}

template <class T>
std::span<T> flat(MatrixView<T> view) {
  return {view.data, static_cast<std::size_t>(view.size())};
}

template <class T>
class Prober {
 public:
  Prober(Context& context, std::vector<Probe>& probes) : context_(context), probes_(probes) {
    const Model model = draw_model(draw_);
    Matrix lengthscale(1, kQ);
    lengthscale.values = model.kernel.lengthscale;
    latents_ = {input(model.latent_mean), input(model.latent_variance)};
    kernel_ = {input(model.inducing), flat(input(lengthscale)),
               input(Matrix(1, 1, model.kernel.variance[0])).data};
  }

  void kernel_and_psi() {
    rbf_kernel(context_, latents_.mean, kernel_, output(kN, kM));
    record("rbf_kernel");
    const MatrixView<T> d_x = output(kN, kQ);
    rbf_kernel_vjp(context_, latents_.mean, kernel_, input(Matrix(kN, kM, 0.5)), positive(kN, kM),
                   d_x, d_kernel());
    record("rbf_kernel_vjp");
    rbf_psi(context_, latents_, kernel_, {flat(output(1, kN)), output(kN, kM), output(kM, kM)});
    record("rbf_psi");
    const Psi<const T> d_psi{flat(positive(1, kN)), positive(kN, kM), positive(kM, kM)};
    const Latents<T> d_latents{output(kN, kQ), output(kN, kQ)};
    rbf_psi_vjp(context_, latents_, kernel_, d_psi, d_latents, d_kernel());
    record("rbf_psi_vjp");
  }

  void statistics() {
    const StatisticsInputs<const T> inputs{positive(kN, kD), flat(positive(1, kN)), chol()};
    const Statistics<T> out{output(kM, kM), output(kM, kD)};
    rbf_statistics(context_, latents_, kernel_, inputs, out);
    record("rbf_statistics");
    const Statistics<const T> d_out{positive(kM, kM), positive(kM, kD)};
    const Latents<T> d_latents{output(kN, kQ), output(kN, kQ)};
    const StatisticsInputs<T> d_inputs{output(kN, kD), flat(output(1, kN)), output(kM, kM)};
    rbf_statistics_vjp(context_, latents_, kernel_, inputs, {out.a, out.b}, d_out, d_latents,
                       d_kernel(), d_inputs);
    record("rbf_statistics_vjp");
  }

  void weighted(const EntryPattern& pattern) {
    const Index rows = pattern ? 1 : kN;
    const Index cols = pattern ? std::ssize(pattern->columns) : kD;
    const std::string form = pattern ? ", sparse" : ", dense";
    Matrix weights = draw_(rows, cols, -0.5, 1.5);
    for (double& weight : weights.values) weight = std::max(weight, 0.0);
    const WeightedInputs<const T> inputs{positive(rows, cols), input(weights), chol()};
    const WeightedStatistics<T> sums{output(kD, kPacked), output(kD, kM)};
    rbf_weighted_statistics(context_, latents_, kernel_, pattern, inputs, sums);
    record("rbf_weighted_statistics" + form);
    const WeightedStatistics<const T> d_sums{positive(kD, kPacked), positive(kD, kM)};
    const Latents<T> d_latents{output(kN, kQ), output(kN, kQ)};
    const WeightedInputs<T> d_inputs{output(rows, cols), output(rows, cols), output(kM, kM)};
    rbf_weighted_statistics_vjp(context_, latents_, kernel_, pattern, inputs, {sums.a, sums.b},
                                d_sums, d_latents, d_kernel(), d_inputs);
    record("rbf_weighted_statistics_vjp" + form);

    // Above the identity, so that no variance is cut off at zero.
    const InducingValues<const T> values{positive(kD, kM), input(wide_covariances())};
    const EntryMoments<T> moments{output(rows, cols), output(rows, cols)};
    rbf_predict(context_, latents_, kernel_, pattern, inputs.chol, values, moments);
    record("rbf_predict" + form);
    const EntryMoments<const T> predicted{moments.mean, moments.variance};
    const EntryMoments<const T> d_moments{positive(rows, cols), positive(rows, cols)};
    const PredictionGradients gradients{{output(kN, kQ), output(kN, kQ)},
                                        d_kernel(),
                                        output(kM, kM),
                                        {output(kD, kM), output(kD, kPacked)}};
    rbf_predict_vjp(context_, latents_, kernel_, pattern, inputs.chol, values, predicted, d_moments,
                    gradients);
    record("rbf_predict_vjp" + form);

    if (pattern) return;  // It is element-wise, and takes no pattern.
    const EntryMoments<T> slopes{output(rows, cols), output(rows, cols)};
    gaussian_expected_log_likelihood(context_, inputs.y, inputs.weights, predicted,
                                     output(rows, cols), slopes);
    record("gaussian_expected_log_likelihood");
  }

 private:
  MatrixView<const T> chol() {
    Matrix matrix = draw_(kM, kM, -0.02, 0.02);
    for (Index m = 0; m < kM; ++m) matrix(m, m) += 1;
    return input(matrix);
  }
  Matrix wide_covariances() {
    Matrix packed = draw_(kD, kPacked, 0, 0.005);
    for (Index d = 0; d < kD; ++d) {
      for (Index m = 0; m < kM; ++m) packed(d, m * (m + 3) / 2) += 1.5;
    }
    return packed;
  }
  const DeviceMatrix<T>& upload(const Matrix& matrix) {
    const std::vector<T> host(matrix.values.begin(), matrix.values.end());
    return memory_.emplace_back(context_, matrix.rows, matrix.cols, host);
  }
  MatrixView<const T> input(const Matrix& matrix) { return upload(matrix).view(); }
  /// Of one sign, so that no gradient is a small difference of large terms.
  MatrixView<const T> positive(Index rows, Index cols) {
    return input(draw_(rows, cols, 0.5, 1.5));
  }
  /// Starts as NaN, so that an entry that is never written fails.
  MatrixView<T> output(Index rows, Index cols) {
    const Matrix unwritten(rows, cols, std::numeric_limits<double>::quiet_NaN());
    return outputs_.emplace_back(upload(unwritten)).view();
  }
  Rbf<T> d_kernel() { return {output(kM, kQ), flat(output(1, kQ)), output(1, 1).data}; }

  void record(std::string_view operation) {
    Probe probe{fmt::format("{}, float{}", operation, 8 * sizeof(T)), kTolerance<T>};
    for (const DeviceMatrix<T>& matrix : std::exchange(outputs_, {})) {
      const std::vector<T> host = matrix.to_host();
      probe.outputs.emplace_back(host.begin(), host.end());
    }
    probes_.push_back(std::move(probe));
  }

  Context& context_;
  std::vector<Probe>& probes_;
  Draws draw_;
  std::vector<DeviceMatrix<T>> memory_;
  std::vector<DeviceMatrix<T>> outputs_;
  Latents<const T> latents_;
  Rbf<const T> kernel_;
};

double worst_error(const Probe& actual, const Probe& expected) {
  double worst = 0;
  for (std::size_t i = 0; i < expected.outputs.size(); ++i) {
    double difference = 0;
    double norm = 0;
    for (std::size_t j = 0; j < expected.outputs[i].size(); ++j) {
      difference = std::hypot(difference, actual.outputs[i][j] - expected.outputs[i][j]);
      norm = std::hypot(norm, expected.outputs[i][j]);
    }
    const double error = difference / norm;
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return worst;
}

}  // namespace

std::vector<Probe> run_probes(Context& context) {
  std::vector<Probe> probes;
  Prober<float>(context, probes).kernel_and_psi();
  Prober<double> prober(context, probes);
  prober.kernel_and_psi();
  prober.statistics();
  prober.weighted(std::nullopt);
  const SparseMatrix ragged = ragged_pattern();
  const DeviceMatrix<Index> row_starts(context, 1, kN + 1, ragged.row_starts);
  const DeviceMatrix<std::int32_t> columns(context, 1, std::ssize(ragged.columns), ragged.columns);
  prober.weighted(SparsePattern{kD, row_starts.span(), columns.span()});

  Draws draw;
  const Model model = draw_model(draw);
  const Matrix data = draw(kN, kD, -1, 1);
  const double bound = collapsed_bound(context, model, data.view());
  probes.push_back({"collapsed_bound, float64", kTolerance<double>, {{bound}}});
  return probes;
}

bool report_agreement(std::FILE* out, const std::vector<Probe>& actual,
                      const std::vector<Probe>& expected) {
  bool all_agree = true;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double error = worst_error(actual[i], expected[i]);
    const bool agrees = error <= expected[i].tolerance;
    fmt::print(out, "  {:<44} {:<6}  differs from the CPU by {:.1e}, limit {:.0e}\n",
               expected[i].name, agrees ? "ok" : "FAILED", error, expected[i].tolerance);
    all_agree = all_agree && agrees;
  }
  return all_agree;
}

}  // namespace gplvm::cli
