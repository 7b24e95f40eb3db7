// The operations, under the argument names of gplvm/ops.py. Results are made in their order there.
#include <nanobind/stl/string_view.h>

#include "call.hpp"
#include "gplvm/weighted_ops.hpp"

namespace gplvm::python {
namespace {

/// The five arguments that every RBF operation starts with.
template <class T>
struct RbfArguments {
  explicit RbfArguments(Call& from, const char* mean_name = "mean")
      : call(from),
        latents{call.input<T>(mean_name, {kAny, kAny}),
                call.input<T>("variance", {kAny, kAny}, Need::optional)},
        kernel{call.input<T>("inducing", {kAny, kAny}), flat(call.input<T>("lengthscale", {kAny})),
               call.input<T>("signal_variance", {}).data},
        n(latents.mean.rows),
        m(kernel.inducing.rows) {}

  Latents<T> d_latents() const { return {call.gradient<T>("mean"), call.gradient<T>("variance")}; }
  Rbf<T> d_kernel() const {
    return {call.gradient<T>("inducing"), flat(call.gradient<T>("lengthscale")),
            call.gradient<T>("signal_variance").data};
  }

  Call& call;
  Latents<const T> latents;
  Rbf<const T> kernel;
  Index n;
  Index m;
};

template <class T>
nb::tuple kernel(Call& call) {
  const RbfArguments<T> in(call, "x");
  const auto out = call.output<T>({in.n, in.m});
  return call.run([&] { rbf_kernel(call.context, in.latents.mean, in.kernel, out); });
}

template <class T>
nb::tuple kernel_vjp(Call& call) {
  const RbfArguments<T> in(call, "x");
  const auto out = call.input<T>("out", {in.n, in.m});
  const auto d_out = call.input<T>("d_out", {in.n, in.m});
  const auto d_x = call.gradient<T>("x");
  const Rbf<T> d_kernel = in.d_kernel();
  return call.run(
      [&] { rbf_kernel_vjp(call.context, in.latents.mean, in.kernel, out, d_out, d_x, d_kernel); });
}

template <class T>
Psi<T> psi_outputs(Call& call, const RbfArguments<T>& in) {
  return {flat(call.output<T>({in.n})), call.output<T>({in.n, in.m}), call.output<T>({in.m, in.m})};
}

template <class T>
nb::tuple psi(Call& call) {
  const RbfArguments<T> in(call);
  const Psi<T> out = psi_outputs(call, in);
  return call.run([&] { rbf_psi(call.context, in.latents, in.kernel, out); });
}

template <class T, bool with_values>
nb::tuple psi_vjp(Call& call) {
  const RbfArguments<T> in(call);
  const Psi<const T> d_out{flat(call.input<T>("d_psi0", {in.n}, Need::optional)),
                           call.input<T>("d_psi1", {in.n, in.m}, Need::optional),
                           call.input<T>("d_psi2", {in.m, in.m}, Need::optional)};
  const Psi<T> out = with_values ? psi_outputs(call, in) : Psi<T>();
  const Latents<T> d_latents = in.d_latents();
  const Rbf<T> d_kernel = in.d_kernel();
  return call.run([&] {
    rbf_psi_and_vjp(call.context, in.latents, in.kernel, d_out, out, d_latents, d_kernel);
  });
}

nb::tuple row_psi2(Call& call) {
  const RbfArguments<double> in(call);
  const auto out = call.output<double>({in.n, in.m, in.m});
  return call.run([&] { rbf_row_psi2(call.context, in.latents, in.kernel, out); });
}

nb::tuple row_psi2_vjp(Call& call) {
  const RbfArguments<double> in(call);
  const auto d_out = call.input<double>("d_out", {in.n, in.m, in.m});
  const Latents<double> d_latents = in.d_latents();
  const Rbf<double> d_kernel = in.d_kernel();
  return call.run(
      [&] { rbf_row_psi2_vjp(call.context, in.latents, in.kernel, d_out, d_latents, d_kernel); });
}

struct StatisticsArguments : RbfArguments<double> {
  using RbfArguments::RbfArguments;

  Statistics<const double> read(const char* a, const char* b) const {
    return {call.input<double>(a, {m, m}), call.input<double>(b, {m, inputs.y.cols})};
  }

  StatisticsInputs<const double> inputs{call.input<double>("y", {n, kAny}),
                                        flat(call.input<double>("weights", {n}, Need::optional)),
                                        call.input<double>("chol", {m, m})};
};

nb::tuple statistics(Call& call) {
  const StatisticsArguments in(call);
  const Statistics<double> out{call.output<double>({in.m, in.m}),
                               call.output<double>({in.m, in.inputs.y.cols})};
  return call.run([&] { rbf_statistics(call.context, in.latents, in.kernel, in.inputs, out); });
}

nb::tuple statistics_vjp(Call& call) {
  const StatisticsArguments in(call);
  const auto out = in.read("a", "b");
  const auto d_out = in.read("d_a", "d_b");
  const Latents<double> d_latents = in.d_latents();
  const Rbf<double> d_kernel = in.d_kernel();
  const StatisticsInputs<double> d_inputs{call.gradient<double>("y"),
                                          flat(call.gradient<double>("weights")),
                                          call.gradient<double>("chol")};
  return call.run([&] {
    rbf_statistics_vjp(call.context, in.latents, in.kernel, in.inputs, out, d_out, d_latents,
                       d_kernel, d_inputs);
  });
}

/// Adds the pattern. Without one, the size of an axis of the argument `source` gives D.
struct EntryArguments : RbfArguments<double> {
  EntryArguments(Call& from, const char* source, Index MatrixView<const double>::*axis)
      : RbfArguments(from), chol(call.input<double>("chol", {m, m})), pairs(m * (m + 1) / 2) {
    if (call.has("pattern")) {
      d = call.count("pattern.n_columns");
      pattern = {d, flat(call.input<Index>("pattern.row_starts", {n + 1})),
                 flat(call.input<std::int32_t>("pattern.columns", {kAny}))};
      entry_shape = {std::ssize(pattern->columns)};
    } else {
      d = call.input<double>(source, {kAny, kAny}).*axis;
      entry_shape = {n, d};
    }
  }

  MatrixView<const double> entries(const char* name) const {
    return call.input<double>(name, entry_shape);
  }
  MatrixView<const double> vectors(const char* name) const {
    return call.input<double>(name, {d, m});
  }
  MatrixView<const double> triangles(const char* name) const {
    return call.input<double>(name, {d, pairs});
  }

  MatrixView<const double> chol;
  Index pairs;
  Index d;
  EntryPattern pattern;
  Shape entry_shape;
};

struct WeightedArguments : EntryArguments {
  explicit WeightedArguments(Call& from)
      : EntryArguments(from, "y", &MatrixView<const double>::cols) {}

  WeightedInputs<const double> inputs{entries("y"), entries("weights"), chol};
};

nb::tuple weighted_statistics(Call& call) {
  const WeightedArguments in(call);
  const WeightedStatistics<double> out{call.output<double>({in.d, in.pairs}),
                                       call.output<double>({in.d, in.m})};
  return call.run([&] {
    rbf_weighted_statistics(call.context, in.latents, in.kernel, in.pattern, in.inputs, out);
  });
}

nb::tuple weighted_statistics_vjp(Call& call) {
  const WeightedArguments in(call);
  const WeightedStatistics<const double> out{in.triangles("a"), in.vectors("b")};
  const WeightedStatistics<const double> d_out{in.triangles("d_a"), in.vectors("d_b")};
  const Latents<double> d_latents = in.d_latents();
  const Rbf<double> d_kernel = in.d_kernel();
  const WeightedInputs<double> d_inputs{
      call.gradient<double>("y"), call.gradient<double>("weights"), call.gradient<double>("chol")};
  return call.run([&] {
    rbf_weighted_statistics_vjp(call.context, in.latents, in.kernel, in.pattern, in.inputs, out,
                                d_out, d_latents, d_kernel, d_inputs);
  });
}

struct PredictArguments : EntryArguments {
  explicit PredictArguments(Call& from)
      : EntryArguments(from, "inducing_mean", &MatrixView<const double>::rows) {}

  InducingValues<const double> values{vectors("inducing_mean"), triangles("inducing_covariance")};
};

nb::tuple predict(Call& call) {
  const PredictArguments in(call);
  const EntryMoments<double> out{call.output<double>(in.entry_shape),
                                 call.output<double>(in.entry_shape)};
  return call.run([&] {
    rbf_predict(call.context, in.latents, in.kernel, in.pattern, in.chol, in.values, out);
  });
}

nb::tuple predict_vjp(Call& call) {
  const PredictArguments in(call);
  const EntryMoments<const double> out{in.entries("f_mean")};
  const EntryMoments<const double> d_out{in.entries("d_f_mean"), in.entries("d_f_variance")};
  const PredictionGradients gradients{
      in.d_latents(),
      in.d_kernel(),
      call.gradient<double>("chol"),
      {call.gradient<double>("inducing_mean"), call.gradient<double>("inducing_covariance")}};
  return call.run([&] {
    rbf_predict_vjp(call.context, in.latents, in.kernel, in.pattern, in.chol, in.values, out, d_out,
                    gradients);
  });
}

nb::tuple expected_log_likelihood(Call& call) {
  const bool sparse = call.dimensions("y") == 1;
  const auto y = call.input<double>("y", sparse ? Shape{kAny} : Shape{kAny, kAny});
  const Shape shape = sparse ? Shape{y.cols} : Shape{y.rows, y.cols};
  const auto weights = call.input<double>("weights", shape);
  const EntryMoments<const double> moments{call.input<double>("f_mean", shape),
                                           call.input<double>("f_variance", shape)};
  const auto out = call.output<double>(shape);
  const EntryMoments<double> d_moments{call.output<double>(shape), call.output<double>(shape)};
  return call.run(
      [&] { gaussian_expected_log_likelihood(call.context, y, weights, moments, out, d_moments); });
}

/// Memory for the results of a GPU array library that cannot lend its own.
nb::ndarray<nb::array_api> device_array(nb::handle context_object,
                                        const std::vector<std::size_t>& shape,
                                        std::string_view type) {
  struct Owner {
    nb::object context;
    std::shared_ptr<void> memory;
  };
  auto& context = nb::cast<Context&>(context_object);
  const auto dtype = type == type_name<float>() ? nb::dtype<float>() : nb::dtype<double>();
  std::size_t bytes = dtype.bits / 8;
  for (const std::size_t size : shape) bytes *= size;
  auto* owner = new Owner{nb::borrow(context_object), context.allocate(bytes)};
  const nb::capsule capsule(owner, [](void* own) noexcept { delete static_cast<Owner*>(own); });
  return {owner->memory.get(),     shape.size(),          shape.data(), capsule, nullptr, dtype,
          nb::device::cuda::value, context.device().index};
}

}  // namespace

void bind_operations(nb::module_& module) {
  using Operation = nb::tuple (*)(Call&);
  // With a float32 form, the argument named `first` chooses.
  const auto define = [&](const char* name, Operation in_float64, Operation in_float32 = nullptr,
                          const char* first = "mean") {
    module.def(name, [=](nb::handle exchange, nb::dict arguments, bool wait) {
      Call call(exchange, std::move(arguments), wait);
      return in_float32 && call.is_float32(first) ? in_float32(call) : in_float64(call);
    });
  };
  define("rbf_kernel", kernel<double>, kernel<float>, "x");
  define("rbf_kernel_vjp", kernel_vjp<double>, kernel_vjp<float>, "x");
  define("rbf_psi", psi<double>, psi<float>);
  define("rbf_psi_vjp", psi_vjp<double, false>, psi_vjp<float, false>);
  define("rbf_psi_and_vjp", psi_vjp<double, true>, psi_vjp<float, true>);
  define("rbf_row_psi2", row_psi2);
  define("rbf_row_psi2_vjp", row_psi2_vjp);
  define("rbf_statistics", statistics);
  define("rbf_statistics_vjp", statistics_vjp);
  define("rbf_weighted_statistics", weighted_statistics);
  define("rbf_weighted_statistics_vjp", weighted_statistics_vjp);
  define("rbf_predict", predict);
  define("rbf_predict_vjp", predict_vjp);
  define("gaussian_expected_log_likelihood", expected_log_likelihood);
  module.def("device_array", &device_array);
}

}  // namespace gplvm::python
