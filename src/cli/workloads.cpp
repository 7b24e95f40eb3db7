#include "cli/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>

#include "gplvm/fit.hpp"
#include "gplvm/weighted_ops.hpp"
#include "stopwatch.hpp"

namespace gplvm::cli {
namespace {

/// Multiply-adds per row, forward and backward together.
struct Costs {
  explicit Costs(const BenchShape& shape)
      : m(static_cast<double>(shape.inducing)),
        q(static_cast<double>(shape.latent_dim)),
        d(static_cast<double>(shape.columns)),
        exponential(shape.single ? 6 : 12) {}

  double features() const { return m * (5 * q + exponential); }
  double pairs(double passes) const {
    return m * (m + 1) / 2 * ((2 + passes) * q + passes * exponential);
  }
  double statistics(double passes) const {
    return pairs(passes) + 2 * features() + 2 * m * (m + d);
  }

  double m, q, d, exponential;
};

/// Arrays on the device, of which the inputs are drawn uniformly.
template <class T>
class Arrays {
 public:
  Arrays(Context& context, const BenchShape& shape)
      : context_(context),
        latents{draw(shape.rows, shape.latent_dim, -2, 2),
                draw(shape.rows, shape.latent_dim, 0, 0.5)},
        kernel{draw(shape.inducing, shape.latent_dim, -2, 2), flat(draw(1, shape.latent_dim, 2, 3)),
               draw(1, 1, 1, 2).data},
        d_latents{make(shape.rows, shape.latent_dim), make(shape.rows, shape.latent_dim)},
        d_kernel{make(shape.inducing, shape.latent_dim), flat(make(1, shape.latent_dim)),
                 make(1, 1).data} {}

  MatrixView<T> make(Index rows, Index cols) {
    return owned_.emplace_back(context_, rows, cols).view();
  }
  MatrixView<T> place(Index rows, Index cols, const std::vector<T>& values) {
    return owned_.emplace_back(context_, rows, cols, values).view();
  }
  MatrixView<T> draw(Index rows, Index cols, double low, double high) {
    std::vector<T> values(rows * cols);
    std::uniform_real_distribution<double> uniform(low, high);
    for (T& value : values) value = static_cast<T>(uniform(random_));
    return place(rows, cols, values);
  }
  MatrixView<T> identity(Index size) {
    std::vector<T> values(size * size);
    for (Index i = 0; i < size; ++i) values[i * (size + 1)] = 1;
    return place(size, size, values);
  }
  static std::span<T> flat(MatrixView<T> view) {
    return {view.data, static_cast<std::size_t>(view.size())};
  }

 private:
  Context& context_;
  std::mt19937_64 random_{0};  // NOLINT(cert-*): every run takes the same input.
  std::deque<DeviceMatrix<T>> owned_;

 public:
  Latents<const T> latents;
  Rbf<const T> kernel;
  Latents<T> d_latents;
  Rbf<T> d_kernel;
};

/// The median over the calls, after one that sizes the workspace.
template <class Call>
Timing time_calls(Context& context, Index rows, double per_row, double seconds, Call call) {
  std::vector<double> times;
  const Stopwatch all;
  while (times.size() < 2 || all.seconds() < seconds) {
    const Stopwatch one;
    call();
    context.synchronize();
    times.push_back(one.seconds());
  }
  std::sort(times.begin() + 1, times.end());
  return {times[(times.size() + 1) / 2], rows, per_row * static_cast<double>(rows)};
}

template <class T>
Timing time_kernel(Context& context, int, const BenchShape& shape, double seconds) {
  Arrays<T> in(context, shape);
  const MatrixView<T> out = in.make(shape.rows, shape.inducing);
  return time_calls(context, shape.rows, Costs(shape).features(), seconds, [&] {
    rbf_kernel(context, in.latents.mean, in.kernel, out);
    rbf_kernel_vjp(context, in.latents.mean, in.kernel, out, out, in.d_latents.mean, in.d_kernel);
  });
}

template <class T>
Timing time_psi(Context& context, int, const BenchShape& shape, double seconds) {
  Arrays<T> in(context, shape);
  const Psi<T> out{in.flat(in.make(1, shape.rows)), in.make(shape.rows, shape.inducing),
                   in.make(shape.inducing, shape.inducing)};
  const Costs costs(shape);
  return time_calls(context, shape.rows, costs.pairs(2) + 2 * costs.features(), seconds, [&] {
    rbf_psi(context, in.latents, in.kernel, out);
    rbf_psi_vjp(context, in.latents, in.kernel, {out.psi0, out.psi1, out.psi2}, in.d_latents,
                in.d_kernel);
  });
}

Timing time_statistics(Context& context, int, const BenchShape& shape, double seconds) {
  Arrays<double> in(context, shape);
  const StatisticsInputs<const double> inputs{
      in.draw(shape.rows, shape.columns, -1, 1), {}, in.identity(shape.inducing)};
  const Statistics<double> out{in.make(shape.inducing, shape.inducing),
                               in.make(shape.inducing, shape.columns)};
  return time_calls(context, shape.rows, Costs(shape).statistics(2), seconds, [&] {
    rbf_statistics(context, in.latents, in.kernel, inputs, out);
    rbf_statistics_vjp(context, in.latents, in.kernel, inputs, {}, {out.a, out.b}, in.d_latents,
                       in.d_kernel, {});
  });
}

Timing time_weighted(Context& context, int, const BenchShape& shape, double seconds) {
  Arrays<double> in(context, shape);
  const Index pairs = shape.inducing * (shape.inducing + 1) / 2;
  const WeightedInputs<const double> inputs{in.draw(shape.rows, shape.columns, -1, 1),
                                            in.draw(shape.rows, shape.columns, 0, 1),
                                            in.identity(shape.inducing)};
  const WeightedStatistics<double> out{in.make(shape.columns, pairs),
                                       in.make(shape.columns, shape.inducing)};
  const double per_row =
      Costs(shape).statistics(2) + 4 * static_cast<double>(pairs * shape.columns);
  return time_calls(context, shape.rows, per_row, seconds, [&] {
    rbf_weighted_statistics(context, in.latents, in.kernel, {}, inputs, out);
    rbf_weighted_statistics_vjp(context, in.latents, in.kernel, {}, inputs, {out.a, out.b},
                                {out.a, out.b}, in.d_latents, in.d_kernel, {});
  });
}

/// Each column is a wave along two of three hidden coordinates, plus noise.
std::vector<float> generate_table(const BenchShape& shape) {
  std::vector<float> table(shape.rows * shape.columns);
  std::mt19937_64 random(0);  // NOLINT(cert-*): every run takes the same input.
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (Index n = 0; n < shape.rows; ++n) {
    const float hidden[] = {uniform(random), uniform(random), uniform(random)};
    for (Index d = 0; d < shape.columns; ++d) {
      table[n * shape.columns + d] =
          std::sin(2 * hidden[d % 3] + hidden[(d + 1) % 3] + static_cast<float>(d)) +
          uniform(random) / 6;
    }
  }
  return table;
}

/// Between a fit's first report and its last, so without the start or the final pass.
template <Method kMethod>
Timing time_steps(Context& context, int threads, const BenchShape& shape, double seconds) {
  constexpr bool kSvi = kMethod == Method::svi;
  const std::vector<float> table = generate_table(shape);
  const Index rows = kSvi ? std::min(shape.batch_size, shape.rows) : shape.rows;
  FitOptions options{.latent_dim = shape.latent_dim,
                     .inducing = shape.inducing,
                     .method = kMethod,
                     .batch_size = kSvi ? rows : 0,
                     .max_steps = Index{1} << 30,
                     .tolerance = 0,
                     .device = context.device(),
                     .threads = threads};
  options.pilot = false;
  std::vector<Progress> reports;
  options.on_progress = [&](const Progress& progress) {
    reports.push_back(progress);
    return reports.size() < 2 || progress.seconds < reports.front().seconds + seconds;
  };
  fit(MatrixView<const float>(table.data(), shape.rows, shape.columns), options);
  if (reports.size() < 2) throw NumericalError("the fit ended before a step could be timed");
  return {(reports.back().seconds - reports.front().seconds) /
              static_cast<double>(reports.back().step - reports.front().step),
          rows, Costs(shape).statistics(kSvi ? 1 : 2) * static_cast<double>(rows)};
}

template <auto kInDouble, auto kInFloat>
Timing in_either(Context& context, int threads, const BenchShape& shape, double seconds) {
  return (shape.single ? kInFloat : kInDouble)(context, threads, shape, seconds);
}

}  // namespace

std::span<const Workload> workloads() {
  static constexpr Workload kAll[] = {
      {"kernel", true, in_either<time_kernel<double>, time_kernel<float>>},
      {"psi", true, in_either<time_psi<double>, time_psi<float>>},
      {"statistics", false, time_statistics},
      {"weighted", false, time_weighted},
      {"collapsed", false, time_steps<Method::collapsed>},
      {"svi", false, time_steps<Method::svi>}};
  return kAll;
}

}  // namespace gplvm::cli
