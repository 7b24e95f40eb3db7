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
                          const std::map<std::string, HostMatrix>& start,
                          const nb::callable& report) {
  WatchedFit watched(settings, report);
  for (const auto& [name, values] : start) set_start(watched.options.start, name, view_of(values));
  FitResult result = without_gil([&] { return fit(data.view, watched.options); });
  return nb::make_tuple(std::move(result.model), to_dict(result.summary), watched.interruption);
}

void bind_inputs(nb::module_& module) {
  using Optional = std::optional<HostMatrix>;
  const auto values = "values"_a.noconvert();
  nb::class_<BorrowedData>(module, "Data")
      .def("set_fact",
           [](BorrowedData& data, std::string_view name, const HostMatrix& fact) {
             set_fact(data.view.rows, name, view_of(fact));
             data.arrays.emplace_back(fact);
           })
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
          [](BorrowedLatents* self, const HostMatrix& mean, const Optional& variance,
             const Optional& covariance, const Optional& offset) {
            new (self) BorrowedLatents(
                {view_of(mean), view_of(variance), view_of(covariance), view_of(offset)}, mean,
                variance.value_or(HostMatrix()), covariance.value_or(HostMatrix()),
                offset.value_or(HostMatrix()));
          },
          "mean"_a, "variance"_a.none(), "covariance"_a = nb::none(), "offset"_a = nb::none());
}

Wanted wanted(bool variances) { return variances ? Wanted::means_and_variances : Wanted::means; }

void bind_predictions(nb::class_<Model>& model_class) {
  model_class
      .def("device_for",
           [](const Model& model, std::string_view asked, Index rows, Index entries,
              bool transforms) {
             return device_for(Device::parse(asked), model, {rows, entries, transforms}).name();
           })
      .def("transform",
           [](const Model& model, Context& context, const BorrowedData& data) {
             Embedding rows = without_gil([&] { return transform(context, model, data.view); });

             return nb::make_tuple(
                 to_numpy(std::move(rows.mean)), to_numpy(std::move(rows.variance)),
                 to_numpy(std::move(rows.covariance)), to_numpy(std::move(rows.offset)));
           })
      .def(
          "decode",
          [](const Model& model, Context& context, const BorrowedLatents& latents, bool variances) {
            return to_numpy(without_gil(
                [&] { return decode(context, model, latents.view, wanted(variances)); }));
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
              const BorrowedData& data, bool variances) {
             return to_numpy(without_gil([&] {
               return impute(context, model, latents.view, data.view, wanted(variances));
             }));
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
      .def_prop_ro("choices",
                   [](const Model& model) {
                     nb::dict choices;
                     choices["n_components"] = model.latent_dim();
                     choices["n_inducing"] = model.inducing.rows;
                     choices["latent"] = to_string(model.latent);
                     choices["kernel"] = model.kernel.form;
                     choices["likelihood"] = to_string(model.likelihood);
                     choices["degrees_of_freedom"] = model.degrees_of_freedom;
                     choices["windows"] = model.inducing_window.cols > 0;
                     choices["row_offsets"] = model.row_shrinkage > 0;
                     return choices;
                   })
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
