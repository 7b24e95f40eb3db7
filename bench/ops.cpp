// Benchmarks of the fused operations: a forward call, a backward call, and both ("total").
#include "gplvm/ops.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <random>

#include "gplvm/weighted_ops.hpp"
#include "workload.hpp"

namespace gplvm::bench {
namespace {

/// Inputs repeat after this many rows, so that a small dump gives the peers the same inputs at any
/// N. It is prime, so that no tile size lines up with it.
constexpr Index kPeriod = 4093;

/// An operation's arguments in a context's memory, under the names that the peers know them by.
template <class T>
class Arguments {
 public:
  explicit Arguments(const Settings& settings)
      : context(settings.open_context()),
        n(settings.count("n")),
        m(settings.count("m")),
        q(settings.count("q")),
        settings_(settings),
        random_(settings.seed()) {
    kernel = {normal("inducing", m, q), flat(uniform("lengthscale", 1, q, 1, 2)),
              uniform("signal_variance", 1, 1, 1, 2).data};
    d_kernel = {output("d_inducing", m, q), flat(output("d_lengthscale", 1, q)),
                output("d_signal_variance", 1, 1).data};
  }

  MatrixView<const T> normal(const std::string& name, Index rows, Index cols) {
    std::normal_distribution<double> draw;
    return input(name, rows, cols, rows == n, [&](Index, Index) { return draw(random_); });
  }

  MatrixView<const T> uniform(const std::string& name, Index rows, Index cols, double low,
                              double high) {
    std::uniform_real_distribution<double> draw(low, high);
    return input(name, rows, cols, rows == n, [&](Index, Index) { return draw(random_); });
  }

  /// Its mean is not zero, or summed gradients would cancel and float32 could not be checked.
  MatrixView<const T> cotangent(const std::string& name, Index rows, Index cols) {
    return uniform("d_" + name, rows, cols, -0.5, 1);
  }

  /// Well conditioned at any shape, so that the peers' plain whitening is accurate too.
  MatrixView<const T> triangle(const std::string& name) {
    std::uniform_real_distribution<double> draw(0, 1 / static_cast<double>(m));
    return input(name, m, m, false,
                 [&](Index i, Index j) { return j < i ? draw(random_) : (j == i ? 1.0 : 0.0); });
  }

  Latents<const T> latents() {
    const double variance = settings_.number("variance");
    return {normal("mean", n, q), uniform("variance", n, q, variance / 2, 1.5 * variance)};
  }
  Latents<T> d_latents() { return {output("d_mean", n, q), output("d_variance", n, q)}; }

  /// Each entry is present with probability `density`, or with none given there is no pattern.
  EntryPattern pattern(Index cols) {
    if (settings_.text("density").empty()) return std::nullopt;
    // Gaps are drawn, so that setting up costs the entries and not rows x columns.
    const double density = settings_.fraction("density");
    if (density == 0) throw InvalidArgument("density must be above 0");
    std::geometric_distribution<Index> gap(density);
    SparseMatrix host;
    for (Index i = 0; i < n; ++i) {
      for (Index j = gap(random_); j < cols; j += 1 + gap(random_)) {
        host.columns.push_back(static_cast<std::int32_t>(j));
      }
      host.row_starts.push_back(std::ssize(host.columns));
    }
    row_starts_.emplace(context, 1, n + 1, host.row_starts);
    columns_.emplace(context, 1, std::ssize(host.columns), host.columns);
    return SparsePattern{cols, row_starts_->span(), columns_->span()};
  }

  MatrixView<T> output(const std::string& name, Index rows, Index cols) {
    return outputs_[name] = allocate(rows, cols);
  }

  /// Throws unless the outputs are finite, and dumps them.
  void check_outputs() {
    for (const auto& [name, view] : outputs_) {
      Matrix host(view.rows == n ? std::min(n, kPeriod) : view.rows, view.cols);
      std::vector<T> values(host.values.size());
      context.copy_to_host(values.data(), view.data, values.size() * sizeof(T));
      if (!std::all_of(values.begin(), values.end(), [](T x) { return std::isfinite(x); })) {
        throw NumericalError(name + " is not finite");
      }
      std::copy(values.begin(), values.end(), host.values.begin());
      dump(settings_, "out." + name, host);
    }
  }

  template <class U>
  static std::span<U> flat(MatrixView<U> view) {
    return {view.data, static_cast<std::size_t>(view.size())};
  }

  Context context;
  const Index n, m, q;
  Rbf<const T> kernel;
  Rbf<T> d_kernel;

 private:
  MatrixView<T> allocate(Index rows, Index cols) {
    return memory_.emplace_back(context, rows, cols).view();
  }

  MatrixView<const T> input(const std::string& name, Index rows, Index cols, bool periodic,
                            const std::function<double(Index, Index)>& entry) {
    Matrix host(periodic ? std::min(rows, kPeriod) : rows, cols);
    for (Index i = 0; i < host.rows; ++i) {
      for (Index j = 0; j < cols; ++j) host(i, j) = entry(i, j);
    }
    dump(settings_, "in." + name, host);
    const std::vector<T> values(host.values.begin(), host.values.end());
    const MatrixView<T> view = allocate(rows, cols);
    for (Index first = 0; first < rows; first += host.rows) {
      const auto count = static_cast<std::size_t>(std::min(host.rows, rows - first) * cols);
      context.copy_to_device(view.row(first), values.data(), count * sizeof(T));
    }
    return view;
  }

  Settings settings_;
  std::mt19937_64 random_;
  std::vector<DeviceMatrix<T>> memory_;
  std::optional<DeviceMatrix<Index>> row_starts_;
  std::optional<DeviceMatrix<std::int32_t>> columns_;
  std::map<std::string, MatrixView<T>> outputs_;
};

struct Pass {
  std::function<void()> call;
  double multiply_adds;
  double exponentials;
};

template <class T>
void add_passes(const Settings& settings, const std::shared_ptr<Arguments<T>>& arguments,
                const Pass& forward, const Pass& backward, const std::optional<Pass>& predict = {},
                const std::optional<Pass>& at_once = {}) {
  const Pass in_turn{[=] {
                       forward.call();
                       backward.call();
                     },
                     forward.multiply_adds + backward.multiply_adds,
                     forward.exponentials + backward.exponentials};
  const Pass total = at_once.value_or(in_turn);
  total.call();  // Also the warm-up: it sizes the workspace and touches every output page.
  if (predict) predict->call();
  arguments->check_outputs();

  const auto add = [&](const char* name, const Pass& pass) {
    const auto measure = [arguments, pass](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) {
        pass.call();
        arguments->context.synchronize();
      }
      constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
      state.counters["multiply_adds"] = benchmark::Counter(pass.multiply_adds, kRate);
      state.counters["exponentials"] = benchmark::Counter(pass.exponentials, kRate);
      state.counters["workspace_bytes"] = static_cast<double>(arguments->context.workspace_bytes());
    };
    benchmark::RegisterBenchmark(name, measure)
        ->UseRealTime()
        ->MinTime(settings.number("seconds"))
        ->Unit(benchmark::kMillisecond);
  };
  add("forward", forward);
  add("backward", backward);
  add("total", total);
  if (predict) add("predict", *predict);
}

/// Rates count the arithmetic that the mathematics asks for, whatever the code spends. An entry is
/// a row with an inducing input, or with a pair of them. Each pass takes one exponential per entry,
/// and Q multiply-adds forward or 3 Q backward. `dense` adds the multiply-adds of matrix products.
Pass counted(std::function<void()> call, Index entries, Index per_entry, Index dense = 0) {
  return {std::move(call), static_cast<double>(entries * per_entry + dense),
          static_cast<double>(entries)};
}

Index psi_entries(Index n, Index m) { return n * (m + m * (m + 1) / 2); }

template <class T>
void add_kernel(const Settings& settings) {
  const auto a = std::make_shared<Arguments<T>>(settings);
  const Index n = a->n, m = a->m, q = a->q;
  const auto x = a->normal("mean", n, q);
  const auto d_out = a->cotangent("k", n, m);
  const auto out = a->output("k", n, m);
  const auto d_x = a->output("d_mean", n, q);
  add_passes(
      settings, a, counted([=] { rbf_kernel(a->context, x, a->kernel, out); }, n * m, q),
      counted([=] { rbf_kernel_vjp(a->context, x, a->kernel, out, d_out, d_x, a->d_kernel); },
              n * m, 3 * q));
}

template <class T>
void add_psi(const Settings& settings) {
  const auto a = std::make_shared<Arguments<T>>(settings);
  const Index n = a->n, m = a->m, q = a->q;
  const auto latents = a->latents();
  const auto d_latents = a->d_latents();
  const Psi<T> out{a->flat(a->output("psi0", n, 1)), a->output("psi1", n, m),
                   a->output("psi2", m, m)};
  const Psi<const T> d_out{a->flat(a->cotangent("psi0", n, 1)), a->cotangent("psi1", n, m),
                           a->cotangent("psi2", m, m)};
  const auto forward = [=] { rbf_psi(a->context, latents, a->kernel, out); };
  const auto backward = [=] {
    rbf_psi_vjp(a->context, latents, a->kernel, d_out, d_latents, a->d_kernel);
  };
  const auto both = [=] {
    rbf_psi_and_vjp(a->context, latents, a->kernel, d_out, out, d_latents, a->d_kernel);
  };
  add_passes(settings, a, counted(forward, psi_entries(n, m), q),
             counted(backward, psi_entries(n, m), 3 * q), {},
             counted(both, psi_entries(n, m), 3 * q));
}

/// With the arguments that a fit uses: unit weights, and a gradient for chol but none for y.
void add_statistics(const Settings& settings) {
  const auto a = std::make_shared<Arguments<double>>(settings);
  const Index n = a->n, m = a->m, q = a->q, d = settings.count("d");
  const auto latents = a->latents();
  const auto d_latents = a->d_latents();
  const StatisticsInputs<const double> inputs{.y = a->normal("y", n, d),
                                              .chol = a->triangle("chol")};
  const StatisticsInputs<double> d_inputs{.chol = a->output("d_chol", m, m)};
  const Statistics<double> out{a->output("a", m, m), a->output("b", m, d)};
  const Statistics<const double> d_out{a->cotangent("a", m, m), a->cotangent("b", m, d)};
  const auto forward = [=] { rbf_statistics(a->context, latents, a->kernel, inputs, out); };
  const auto backward = [=] {
    rbf_statistics_vjp(a->context, latents, a->kernel, inputs, {out.a, out.b}, d_out, d_latents,
                       a->d_kernel, d_inputs);
  };
  add_passes(settings, a, counted(forward, psi_entries(n, m), q, n * m * d),
             counted(backward, psi_entries(n, m), 3 * q, n * m * d));
}

/// With the gradients that a fit uses: one for chol, and none for the entries.
void add_weighted(const Settings& settings) {
  const auto a = std::make_shared<Arguments<double>>(settings);
  const Index n = a->n, m = a->m, q = a->q, d = settings.count("d"), packed = m * (m + 1) / 2;
  const auto latents = a->latents();
  const auto d_latents = a->d_latents();
  const EntryPattern pattern = a->pattern(d);
  const Index rows = pattern ? 1 : n, cols = pattern ? std::ssize(pattern->columns) : d;
  const WeightedInputs<const double> inputs{
      a->normal("y", rows, cols), a->uniform("weights", rows, cols, 0.5, 1.5), a->triangle("chol")};
  const WeightedInputs<double> d_inputs{.chol = a->output("d_chol", m, m)};
  const WeightedStatistics<double> out{a->output("a", d, packed), a->output("b", d, m)};
  const WeightedStatistics<const double> d_out{a->cotangent("a", d, packed),
                                               a->cotangent("b", d, m)};
  // The statistics are positive definite, so they can stand in for the covariances.
  const InducingValues<const double> values{a->normal("inducing_mean", d, m), out.a};
  const EntryMoments<double> moments{a->output("f_mean", rows, cols),
                                     a->output("f_variance", rows, cols)};
  const auto forward = [=] {
    rbf_weighted_statistics(a->context, latents, a->kernel, pattern, inputs, out);
  };
  const auto backward = [=] {
    rbf_weighted_statistics_vjp(a->context, latents, a->kernel, pattern, inputs, {out.a, out.b},
                                d_out, d_latents, a->d_kernel, d_inputs);
  };
  const auto predict = [=] {
    rbf_predict(a->context, latents, a->kernel, pattern, inputs.chol, values, moments);
  };
  const Index products = psi_entries(rows * cols, m);
  add_passes(settings, a, counted(forward, psi_entries(n, m), q, products),
             counted(backward, psi_entries(n, m), 3 * q, products),
             counted(predict, psi_entries(n, m), q, products));
}

template <void (*add_float32)(const Settings&), void (*add_float64)(const Settings&)>
void add_in_precision(const Settings& settings) {
  const std::string& dtype = settings.text("dtype");
  if (dtype != "float32" && dtype != "float64") {
    throw InvalidArgument("dtype must be float32 or float64");
  }
  (dtype == "float32" ? add_float32 : add_float64)(settings);
}

/// `seconds` is the least time for which a pass is repeated.
Settings defaults(std::map<std::string, std::string> own) {
  own.insert({{"n", "20480"}, {"m", "100"}, {"q", "10"}, {"seconds", "0.5"}});
  return {std::move(own)};
}

}  // namespace

std::vector<Workload> operation_workloads() {
  return {
      {"psi", "rbf_psi, rbf_psi_vjp and, as the total, rbf_psi_and_vjp",
       defaults({{"variance", "1"}, {"dtype", "float64"}}),
       add_in_precision<add_psi<float>, add_psi<double>>},
      {"statistics", "rbf_statistics and rbf_statistics_vjp",
       defaults({{"variance", "1"}, {"d", "12"}}), add_statistics},
      {"weighted", "rbf_weighted_statistics, its vjp and rbf_predict; sparse if given a density",
       defaults({{"variance", "1"}, {"d", "48"}, {"m", "50"}, {"density", ""}}), add_weighted},
      {"kernel", "rbf_kernel and rbf_kernel_vjp",
       defaults({{"n", "100000"}, {"m", "512"}, {"dtype", "float64"}}),
       add_in_precision<add_kernel<float>, add_kernel<double>>},
  };
}

}  // namespace gplvm::bench
