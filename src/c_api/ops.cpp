// The operations. Below, T is const for an input or a cotangent.
#include "c_api/boundary.hpp"
#include "gplvm/weighted_ops.hpp"

using namespace gplvm;
using namespace gplvm::c_api;

namespace {

using In = const double;
using Out = double;

template <class T>
struct RbfArrays {
  RbfArrays(std::string_view name, const gplvm_rbf* given) {
    const gplvm_rbf& rbf = required(name, given);
    const std::span<T> scalar = to_vector<T>({name, "signal_variance"}, rbf.signal_variance);
    if (scalar.size() != 1) Name{name, "signal_variance"}.refuse("must hold one value");
    latents = {to_matrix<T>({name, "mean"}, rbf.mean),
               to_matrix<T>({name, "variance"}, rbf.variance)};
    kernel = {to_matrix<T>({name, "inducing"}, rbf.inducing),
              to_vector<T>({name, "lengthscale"}, rbf.lengthscale), scalar.data()};
  }

  MatrixView<T> points() const {
    if (latents.variance.given()) throw InvalidArgument("variance must be left out of a kernel");
    return latents.mean;
  }

  Latents<T> latents;
  Rbf<T> kernel;
};

template <class T>
Psi<T> to_psi(std::string_view name, const gplvm_psi* given) {
  const gplvm_psi& psi = required(name, given);
  return {to_vector<T>({name, "psi0"}, psi.psi0), to_matrix<T>({name, "psi1"}, psi.psi1),
          to_matrix<T>({name, "psi2"}, psi.psi2)};
}

template <class T>
StatisticsInputs<T> to_inputs(std::string_view name, const gplvm_statistics_inputs* given) {
  const gplvm_statistics_inputs& in = required(name, given);
  return {to_matrix<T>({name, "y"}, in.y), to_vector<T>({name, "weights"}, in.weights),
          to_matrix<T>({name, "chol"}, in.chol)};
}

template <class T>
WeightedInputs<T> to_weighted_inputs(std::string_view name, const gplvm_statistics_inputs* given) {
  const gplvm_statistics_inputs& in = required(name, given);
  return {to_matrix<T>({name, "y"}, in.y), to_matrix<T>({name, "weights"}, in.weights),
          to_matrix<T>({name, "chol"}, in.chol)};
}

template <template <class> class Pair, class T>
Pair<T> to_statistics(std::string_view name, const gplvm_statistics* given) {
  const gplvm_statistics& both = required(name, given);
  return {to_matrix<T>({name, "a"}, both.a), to_matrix<T>({name, "b"}, both.b)};
}

template <class T>
struct PredictArrays {
  PredictArrays(std::string_view name, const gplvm_predict_inputs* in)
      : chol(to_matrix<T>({name, "chol"}, required(name, in).chol)),
        values{to_matrix<T>({name, "inducing_mean"}, in->inducing_mean),
               to_matrix<T>({name, "inducing_covariance"}, in->inducing_covariance)} {}

  MatrixView<T> chol;
  InducingValues<T> values;
};

EntryPattern to_entries(const gplvm_pattern* pattern) {
  return pattern ? EntryPattern(to_pattern(*pattern)) : std::nullopt;
}

template <class T = double, class Work>
gplvm_status run(gplvm_context* context, const gplvm_rbf* rbf, const Work& work) {
  return guarded([&] { work(required("context", context), RbfArrays<const T>("rbf", rbf)); });
}

template <class Work>
gplvm_status run_in_its_type(gplvm_context* context, const gplvm_rbf* rbf, const Work& work) {
  const bool single = rbf != nullptr && rbf->mean.type == GPLVM_FLOAT32;
  return single ? run<float>(context, rbf, work) : run<double>(context, rbf, work);
}

}  // namespace

gplvm_status gplvm_rbf_kernel(gplvm_context* context, const gplvm_rbf* rbf,
                              const gplvm_array* out) {
  return run_in_its_type(context, rbf, [&]<class T>(Context& on, const RbfArrays<const T>& in) {
    rbf_kernel(on, in.points(), in.kernel, to_matrix<T>("out", out));
  });
}

gplvm_status gplvm_rbf_kernel_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                  const gplvm_array* out, const gplvm_array* d_out,
                                  const gplvm_rbf* d_rbf) {
  return run_in_its_type(context, rbf, [&]<class T>(Context& on, const RbfArrays<const T>& in) {
    const RbfArrays<T> d_in("d_rbf", d_rbf);
    rbf_kernel_vjp(on, in.points(), in.kernel, to_matrix<const T>("out", out),
                   to_matrix<const T>("d_out", d_out), d_in.points(), d_in.kernel);
  });
}

gplvm_status gplvm_rbf_psi(gplvm_context* context, const gplvm_rbf* rbf, const gplvm_psi* out) {
  return run_in_its_type(context, rbf, [&]<class T>(Context& on, const RbfArrays<const T>& in) {
    rbf_psi(on, in.latents, in.kernel, to_psi<T>("out", out));
  });
}

gplvm_status gplvm_rbf_psi_vjp(gplvm_context* context, const gplvm_rbf* rbf, const gplvm_psi* d_out,
                               const gplvm_rbf* d_rbf) {
  return run_in_its_type(context, rbf, [&]<class T>(Context& on, const RbfArrays<const T>& in) {
    const RbfArrays<T> d_in("d_rbf", d_rbf);
    rbf_psi_vjp(on, in.latents, in.kernel, to_psi<const T>("d_out", d_out), d_in.latents,
                d_in.kernel);
  });
}

gplvm_status gplvm_rbf_psi_and_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                   const gplvm_psi* d_out, const gplvm_psi* out,
                                   const gplvm_rbf* d_rbf) {
  return run_in_its_type(context, rbf, [&]<class T>(Context& on, const RbfArrays<const T>& in) {
    const RbfArrays<T> d_in("d_rbf", d_rbf);
    rbf_psi_and_vjp(on, in.latents, in.kernel, to_psi<const T>("d_out", d_out),
                    to_psi<T>("out", out), d_in.latents, d_in.kernel);
  });
}

gplvm_status gplvm_rbf_row_psi2(gplvm_context* context, const gplvm_rbf* rbf,
                                const gplvm_array* out) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    rbf_row_psi2(on, in.latents, in.kernel, to_matrix<Out>("out", out));
  });
}

gplvm_status gplvm_rbf_row_psi2_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                    const gplvm_array* d_out, const gplvm_rbf* d_rbf) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    const RbfArrays<Out> d_in("d_rbf", d_rbf);
    rbf_row_psi2_vjp(on, in.latents, in.kernel, to_matrix<In>("d_out", d_out), d_in.latents,
                     d_in.kernel);
  });
}

gplvm_status gplvm_rbf_statistics(gplvm_context* context, const gplvm_rbf* rbf,
                                  const gplvm_statistics_inputs* inputs,
                                  const gplvm_statistics* out) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    rbf_statistics(on, in.latents, in.kernel, to_inputs<In>("inputs", inputs),
                   to_statistics<Statistics, Out>("out", out));
  });
}

gplvm_status gplvm_rbf_statistics_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                      const gplvm_statistics_inputs* inputs,
                                      const gplvm_statistics* out, const gplvm_statistics* d_out,
                                      const gplvm_rbf* d_rbf,
                                      const gplvm_statistics_inputs* d_inputs) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    const RbfArrays<Out> d_in("d_rbf", d_rbf);
    rbf_statistics_vjp(on, in.latents, in.kernel, to_inputs<In>("inputs", inputs),
                       to_statistics<Statistics, In>("out", out),
                       to_statistics<Statistics, In>("d_out", d_out), d_in.latents, d_in.kernel,
                       to_inputs<Out>("d_inputs", d_inputs));
  });
}

gplvm_status gplvm_rbf_weighted_statistics(gplvm_context* context, const gplvm_rbf* rbf,
                                           const gplvm_pattern* pattern,
                                           const gplvm_statistics_inputs* inputs,
                                           const gplvm_statistics* out) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    rbf_weighted_statistics(on, in.latents, in.kernel, to_entries(pattern),
                            to_weighted_inputs<In>("inputs", inputs),
                            to_statistics<WeightedStatistics, Out>("out", out));
  });
}

gplvm_status gplvm_rbf_weighted_statistics_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                               const gplvm_pattern* pattern,
                                               const gplvm_statistics_inputs* inputs,
                                               const gplvm_statistics* out,
                                               const gplvm_statistics* d_out,
                                               const gplvm_rbf* d_rbf,
                                               const gplvm_statistics_inputs* d_inputs) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    const RbfArrays<Out> d_in("d_rbf", d_rbf);
    rbf_weighted_statistics_vjp(on, in.latents, in.kernel, to_entries(pattern),
                                to_weighted_inputs<In>("inputs", inputs),
                                to_statistics<WeightedStatistics, In>("out", out),
                                to_statistics<WeightedStatistics, In>("d_out", d_out), d_in.latents,
                                d_in.kernel, to_weighted_inputs<Out>("d_inputs", d_inputs));
  });
}

gplvm_status gplvm_rbf_predict(gplvm_context* context, const gplvm_rbf* rbf,
                               const gplvm_pattern* pattern, const gplvm_predict_inputs* inputs,
                               const gplvm_gaussians* out) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    const PredictArrays<In> posterior("inputs", inputs);
    rbf_predict(on, in.latents, in.kernel, to_entries(pattern), posterior.chol, posterior.values,
                to_gaussians<EntryMoments, Out>("out", out));
  });
}

gplvm_status gplvm_rbf_predict_vjp(gplvm_context* context, const gplvm_rbf* rbf,
                                   const gplvm_pattern* pattern, const gplvm_predict_inputs* inputs,
                                   const gplvm_gaussians* out, const gplvm_gaussians* d_out,
                                   const gplvm_rbf* d_rbf, const gplvm_predict_inputs* d_inputs) {
  return run(context, rbf, [&](Context& on, const RbfArrays<In>& in) {
    const PredictArrays<In> posterior("inputs", inputs);
    const PredictArrays<Out> d_posterior("d_inputs", d_inputs);
    const RbfArrays<Out> d_in("d_rbf", d_rbf);
    rbf_predict_vjp(on, in.latents, in.kernel, to_entries(pattern), posterior.chol,
                    posterior.values, to_gaussians<EntryMoments, In>("out", out),
                    to_gaussians<EntryMoments, In>("d_out", d_out),
                    {d_in.latents, d_in.kernel, d_posterior.chol, d_posterior.values});
  });
}

gplvm_status gplvm_gaussian_expected_log_likelihood(gplvm_context* context, const gplvm_array* y,
                                                    const gplvm_array* weights,
                                                    const gplvm_gaussians* moments,
                                                    const gplvm_array* out,
                                                    const gplvm_gaussians* d_moments) {
  return guarded([&] {
    gaussian_expected_log_likelihood(
        required("context", context), to_matrix<In>("y", y), to_matrix<In>("weights", weights),
        to_gaussians<EntryMoments, In>("moments", moments), to_matrix<Out>("out", out),
        d_moments ? to_gaussians<EntryMoments, Out>("d_moments", d_moments) : EntryMoments<Out>());
  });
}
