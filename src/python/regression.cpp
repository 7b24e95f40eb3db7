// GP regression. A fit passes to Python as a Model or as a dict of arrays, both of which pickle.
#include "gplvm/regression.hpp"

#include "conversions.hpp"
#include "watched_fit.hpp"

namespace gplvm::python {
namespace {

nb::object to_object(Model model) { return nb::cast(std::move(model)); }

nb::object to_object(ExactGp gp) {
  nb::dict members;
  members["inputs"] = to_numpy(std::move(gp.inputs));
  members["outputs"] = to_numpy(std::move(gp.outputs));
  members["kernel"] = to_dict(gp.kernel);
  members["noise_variance"] = gp.noise_variance;
  members["offset"] = to_numpy(gp.offset);
  members["scale"] = to_numpy(gp.scale);
  return members;
}

RegressionModel to_model(nb::handle fitted) {
  if (nb::isinstance<Model>(fitted)) return nb::cast<Model>(fitted);
  return ExactGp{to_matrix(fitted["inputs"]), to_matrix(fitted["outputs"]),
                 to_kernel(fitted["kernel"]), nb::cast<double>(fitted["noise_variance"]),
                 to_vector(fitted["offset"]), to_vector(fitted["scale"])};
}

nb::tuple regress(const BorrowedLatents& inputs, const BorrowedData& outputs,
                  const Settings& settings, nb::handle start, bool frozen,
                  const nb::callable& report) {
  WatchedFit watched(settings, report);
  const auto inducing = nb::cast<std::optional<HostMatrix>>(start["inducing"]);
  watched.options.start = {.inducing = view_of(inducing),
                           .lengthscale = to_vector(start["lengthscale"]),
                           .variance = to_vector(start["variance"]),
                           .shape = to_vector(start["shape"]),
                           .noise_variance = to_vector(start["noise_variance"])};
  watched.options.frozen = {.inducing = frozen, .kernel = frozen, .noise = frozen};
  Regression result =
      without_gil([&] { return fit_regression(inputs.view, outputs.view, watched.options); });

  nb::dict summary = to_dict(result.summary);
  summary["objective"] = result.objective;
  summary["kernel"] = to_dict(result.kernel());
  summary["noise_variance"] = to_numpy(result.noise_variance());
  summary["relevance"] = to_numpy(result.kernel().relevance(inputs.view.mean.cols));
  const nb::object model = std::visit(
      [&](auto& fitted) {
        summary["offset"] = to_numpy(fitted.offset);
        summary["scale"] = to_numpy(fitted.scale);
        return to_object(std::move(fitted));
      },
      result.model);
  return nb::make_tuple(model, summary, watched.interruption);
}

Noise to_noise(bool included) { return included ? Noise::included : Noise::left_out; }

}  // namespace

void bind_regression(nb::module_& module) {
  module.def("fit_regression", &regress);
  module.def("sample_prior", [](Context& context, nb::handle members, const HostMatrix& points,
                                Index count, std::uint64_t seed) {
    const Kernel kernel = to_kernel(members);
    return to_numpy(
        without_gil([&] { return sample_prior(context, kernel, view_of(points), count, seed); }));
  });
  nb::class_<Regressor>(module, "Regressor")
      .def(
          "__init__",
          [](Regressor* self, Context& context, nb::handle fitted) {
            RegressionModel model = to_model(fitted);
            without_gil([&] { new (self) Regressor(context, std::move(model)); });
          },
          nb::keep_alive<1, 2>())
      .def("mean",
           [](const Regressor& self, const BorrowedLatents& points) {
             return to_numpy(without_gil([&] { return self.mean(points.view); }));
           })
      .def("predict",
           [](const Regressor& self, const BorrowedLatents& points, bool noise) {
             return to_numpy(
                 without_gil([&] { return self.predict(points.view, to_noise(noise)); }));
           })
      .def("covariance",
           [](const Regressor& self, const HostMatrix& points, bool noise) {
             return to_numpy(without_gil(
                 [&] { return self.exact().covariance(view_of(points), to_noise(noise)); }));
           })
      .def("sample",
           [](const Regressor& self, const HostMatrix& points, Index count, std::uint64_t seed,
              bool noise) {
             return to_numpy(without_gil([&] {
               return self.exact().sample(view_of(points), count, seed, to_noise(noise));
             }));
           })
      .def("gradient", [](const Regressor& self) {
        return to_numpy(without_gil([&] { return self.exact().gradient(); }));
      });
}

}  // namespace gplvm::python
