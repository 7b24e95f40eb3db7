// Fitting and using a model. Python has already given every array its type and layout.
#include "conversions.hpp"
#include "gplvm/by_name.hpp"
#include "gplvm/device_choice.hpp"
#include "gplvm/io.hpp"
#include "gplvm/predict.hpp"
#include "watched_fit.hpp"

namespace gplvm::python {
namespace {

using namespace nb::literals;

template <class T>
BorrowedData dense_data(const HostArray<T, 2>& values, const std::optional<HostMatrix>& weights) {
  return BorrowedData({view_of(values), view_of(weights)}, values, weights.value_or(HostMatrix()));
}

nb::tuple fit_from_python(const BorrowedData& data, const Settings& settings,
                          const nb::callable& report) {
  WatchedFit watched(settings, report);
  FitResult result = without_gil([&] { return fit(data.view, watched.options); });
  return nb::make_tuple(std::move(result.model), to_dict(result.summary), watched.interruption);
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
