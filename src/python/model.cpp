// Fitting and using a model. Python has already given every array its type and layout.
#include "conversions.hpp"
#include "gplvm/by_name.hpp"
#include "gplvm/device_choice.hpp"
#include "gplvm/io.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::python {
namespace {

using namespace nb::literals;

template <class T>
BorrowedData dense_data(const HostArray<T, 2>& values, const std::optional<HostMatrix>& weights) {
  return BorrowedData({view_of(values), view_of(weights)}, values, weights.value_or(HostMatrix()));
}

/// An exception from a signal handler or from `report` ends the fit. It is returned with the model,
/// so that Ctrl-C loses no work.
nb::tuple fit_from_python(const BorrowedData& data,
                          const std::map<std::string, std::string>& settings,
                          const nb::callable& report) {
  // Getting the GIL from a busy thread takes 5 ms, which is longer than many steps.
  constexpr double kSecondsBetweenReports = 0.1;
  FitOptions options;
  for (const auto& [name, text] : settings) set_option(options, name, text);
  nb::object interruption = nb::none();
  double next_report = 0;
  options.on_progress = [&](const Progress& progress) {
    if (progress.seconds < next_report) return true;
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      report(progress.step, progress.max_steps, progress.elbo);
      next_report = progress.seconds + kSecondsBetweenReports;
    } catch (const nb::python_error& error) {
      interruption = nb::borrow(error.value());
    }
    return interruption.is_none();
  };
  FitResult result = without_gil([&] { return fit(data.view, options); });

  nb::dict summary;
  summary["n_iter"] = result.summary.steps;
  summary["stop_reason"] = to_string(result.summary.stop_reason);
  summary["method"] = to_string(result.summary.method);
  summary["device"] = result.summary.device.name();
  return nb::make_tuple(std::move(result.model), summary, interruption);
}

void bind_inputs(nb::module_& module) {
  const auto values = "values"_a.noconvert();
  nb::class_<BorrowedData>(module, "Data")
      .def_static("dense", &dense_data<double>, values, "weights"_a.none())
      .def_static("dense", &dense_data<float>, values, "weights"_a.none())
      .def_static("dense", &dense_data<std::uint8_t>, values, "weights"_a.none())
      .def_static("sparse", [](Index cols, const HostArray<Index, 1>& row_starts,
                               const HostArray<std::int32_t, 1>& columns,
                               const HostArray<double, 1>& entries, bool absent_is_zero) {
        const SparseView view{
            {cols, span_of(row_starts), span_of(columns)}, span_of(entries), absent_is_zero};
        return BorrowedData(view, row_starts, columns, entries);
      });
  nb::class_<BorrowedLatents>(module, "Latents")
      .def(
          "__init__",
          [](BorrowedLatents* self, const HostMatrix& mean,
             const std::optional<HostMatrix>& variance) {
            new (self) BorrowedLatents({view_of(mean), view_of(variance)}, mean,
                                       variance.value_or(HostMatrix()));
          },
          "mean"_a, "variance"_a.none());
}

void bind_predictions(nb::class_<Model>& model_class) {
  model_class
      .def("device_for",
           [](const Model& model, std::string_view asked, Index rows, Index entries,
              bool transforms) {
             return device_for(Device::parse(asked), model, {rows, entries, transforms}).name();
           })
      .def("transform",
           [](const Model& model, Context& context, const BorrowedData& data) {
             return to_numpy(without_gil([&] { return transform(context, model, data.view); }));
           })
      .def("decode",
           [](const Model& model, Context& context, const BorrowedLatents& latents) {
             return to_numpy(without_gil([&] { return decode(context, model, latents.view); }));
           })
      .def("predict",
           [](const Model& model, Context& context, const BorrowedLatents& latents,
              const nb::ndarray<const Index, nb::shape<-1, 2>, nb::device::cpu>& pairs) {
             std::vector<Position> positions;
             for (std::size_t i = 0; i < pairs.shape(0); ++i)
               positions.push_back({pairs(i, 0), pairs(i, 1)});
             return to_numpy(
                 without_gil([&] { return predict(context, model, latents.view, positions); }));
           })
      .def("impute",
           [](const Model& model, Context& context, const BorrowedLatents& latents,
              const BorrowedData& data) {
             return to_numpy(
                 without_gil([&] { return impute(context, model, latents.view, data.view); }));
           })
      .def("nlpd_per_row", [](const Model& model, Context& context, const BorrowedLatents& latents,
                              const BorrowedData& data) {
        return without_gil([&] { return score(context, model, latents.view, data.view); })
            .nlpd_per_row;
      });
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_inputs(module);
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Model> model_class(module, "Model");
  model_class.def_static("load", &load_model, unlocked)
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& path) { save_model(path, model); },
          unlocked)
      .def("array", [](const Model& model,
                       std::string_view name) { return to_numpy(model_array(model, name)); })
      .def_rw("column_names", &Model::column_names)
      .def_prop_ro("labels", [](const Model& model) {
        nb::dict labels;
        for (const LabelColumn& label : model.labels) labels[nb::cast(label.name)] = label.values;
        return labels;
      });
  bind_predictions(model_class);
  module.def("fit", &fit_from_python);
}

}  // namespace gplvm::python
