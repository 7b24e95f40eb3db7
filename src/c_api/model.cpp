// Data, options, fitting and the uses of a model.
#include <algorithm>
#include <string>

#include "c_api/boundary.hpp"
#include "gplvm/by_name.hpp"
#include "gplvm/io.hpp"
#include "gplvm/predict.hpp"
#include "ops/checks.hpp"

using namespace gplvm;
using namespace gplvm::c_api;

struct gplvm_data : Data {};
struct gplvm_options : FitOptions {};
struct gplvm_model : Model {
  std::string stop_reason;
  std::string device;
};

namespace {

DataView to_values(const gplvm_array& values) {
  if (values.type == GPLVM_FLOAT32) return to_matrix<const float>({"values"}, values);
  if (values.type == GPLVM_UINT8) return to_matrix<const std::uint8_t>({"values"}, values);
  return to_matrix<const double>({"values"}, values);
}

Matrix named_matrix(const gplvm_model* model, const char* name) {
  ModelArray array = model_array(required("model", model), &required("name", name));
  Matrix matrix;
  matrix.rows = array.shape.size() == 2 ? array.shape.front() : 1;
  matrix.cols = array.shape.empty() ? 1 : array.shape.back();
  matrix.values = std::move(array.values);
  return matrix;
}

void copy_out(const Matrix& result, std::string_view name, View out) {
  require_host_shape(name, out, result.rows, result.cols);
  for (Index i = 0; i < out.rows; ++i) std::copy_n(result.view().row(i), out.cols, out.row(i));
}

/// Writes what compute(context, model) returns.
template <class Compute>
gplvm_status write_gaussians(gplvm_context* context, const gplvm_model* model,
                             const gplvm_gaussians* out, const Compute& compute) {
  return guarded([&] {
    const auto [mean, variance] = to_gaussians<Latents, double>("out", out);
    const auto result = compute(required("context", context), required("model", model));
    copy_out(result.mean, "out.mean", mean);
    if (variance.given()) copy_out(result.variance, "out.variance", variance);
    if constexpr (std::is_same_v<decltype(result), const Embedding>) {
      const View covariance = to_matrix<double>({"out", "covariance"}, out->covariance);
      const View offset = to_matrix<double>({"out", "offset"}, out->offset);
      if (covariance.given()) copy_out(result.covariance, "out.covariance", covariance);
      if (offset.given()) copy_out(result.offset, "out.offset", offset);
    }
  });
}

RowLatents to_latents(const gplvm_gaussians* latents) {
  const auto [mean, variance] = to_gaussians<Latents, const double>("latents", latents);
  return {mean, variance, to_matrix<const double>({"latents", "covariance"}, latents->covariance),
          to_matrix<const double>({"latents", "offset"}, latents->offset)};
}

Wanted wanted_by(const gplvm_gaussians* out) {
  return to_gaussians<Latents, double>("out", out).variance.given() ? Wanted::means_and_variances
                                                                    : Wanted::means;
}

}  // namespace

gplvm_status gplvm_data_dense(const gplvm_array* values, const gplvm_array* weights,
                              gplvm_data** data) {
  return create("data", data, [&] {
    return gplvm_data{Data(to_values(required("values", values)),
                           weights ? to_matrix<const double>("weights", weights) : ConstView())};
  });
}

gplvm_status gplvm_data_sparse(const gplvm_pattern* pattern, const double* values,
                               int absent_is_zero, gplvm_data** data) {
  return create("data", data, [&] {
    const SparsePattern entries = to_pattern(required("pattern", pattern));
    if (!entries.columns.empty()) required("values", values);
    return gplvm_data{SparseView{entries, {values, entries.columns.size()}, absent_is_zero != 0}};
  });
}

gplvm_status gplvm_data_set_fact(gplvm_data* data, const char* name, const gplvm_array* values) {
  return guarded([&] {
    set_fact(required("data", data).rows, &required("name", name),
             to_matrix<const double>("values", values));
  });
}

void gplvm_data_destroy(gplvm_data* data) { delete data; }

gplvm_status gplvm_options_create(gplvm_options** options) {
  return create("options", options, [] { return gplvm_options(); });
}

void gplvm_options_destroy(gplvm_options* options) { delete options; }

gplvm_status gplvm_options_set(gplvm_options* options, const char* name, const char* value) {
  return guarded([&] {
    set_option(required("options", options), &required("name", name), &required("value", value));
  });
}

gplvm_status gplvm_options_set_start(gplvm_options* options, const char* name,
                                     const gplvm_array* values) {
  return guarded([&] {
    set_start(required("options", options).start, &required("name", name),
              to_matrix<const double>("values", values));
  });
}

gplvm_status gplvm_options_set_progress(gplvm_options* options, gplvm_progress_callback callback,
                                        void* user) {
  return guarded([&] {
    required("options", options).on_progress = [=](const Progress& progress) {
      return !callback || callback(progress.step, progress.max_steps, progress.elbo, user) != 0;
    };
  });
}

gplvm_status gplvm_fit(const gplvm_data* data, const gplvm_options* options, gplvm_model** model) {
  return create("model", model, [&] {
    FitResult result = fit(required("data", data), options ? *options : gplvm_options());
    return gplvm_model{std::move(result.model), std::string(to_string(result.summary.stop_reason)),
                       result.summary.device.name()};
  });
}

gplvm_status gplvm_model_load(const char* path, gplvm_model** model) {
  return create("model", model, [&] { return gplvm_model{load_model(&required("path", path))}; });
}

gplvm_status gplvm_model_save(const char* path, const gplvm_model* model) {
  return guarded([&] { save_model(&required("path", path), required("model", model)); });
}

void gplvm_model_destroy(gplvm_model* model) { delete model; }

const char* gplvm_model_stop_reason(const gplvm_model* model) {
  return model ? model->stop_reason.c_str() : "";
}

const char* gplvm_model_device(const gplvm_model* model) {
  return model ? model->device.c_str() : "";
}

gplvm_status gplvm_model_shape(const gplvm_model* model, const char* name, int64_t* rows,
                               int64_t* cols) {
  return guarded([&] {
    const Matrix matrix = named_matrix(model, name);
    required("rows", rows) = matrix.rows;
    required("cols", cols) = matrix.cols;
  });
}

gplvm_status gplvm_model_get(const gplvm_model* model, const char* name, const gplvm_array* out) {
  return guarded(
      [&] { copy_out(named_matrix(model, name), "out", to_matrix<double>("out", out)); });
}

gplvm_status gplvm_transform(gplvm_context* context, const gplvm_model* model,
                             const gplvm_data* data, const gplvm_gaussians* out) {
  return write_gaussians(context, model, out, [&](Context& on, const Model& fitted) {
    return transform(on, fitted, required("data", data));
  });
}

gplvm_status gplvm_decode(gplvm_context* context, const gplvm_model* model,
                          const gplvm_gaussians* latents, const gplvm_gaussians* out) {
  return write_gaussians(context, model, out, [&](Context& on, const Model& fitted) {
    return decode(on, fitted, to_latents(latents), wanted_by(out));
  });
}

gplvm_status gplvm_impute(gplvm_context* context, const gplvm_model* model,
                          const gplvm_gaussians* latents, const gplvm_data* data,
                          const gplvm_gaussians* out) {
  return write_gaussians(context, model, out, [&](Context& on, const Model& fitted) {
    return impute(on, fitted, to_latents(latents), required("data", data), wanted_by(out));
  });
}

gplvm_status gplvm_score(gplvm_context* context, const gplvm_model* model,
                         const gplvm_gaussians* latents, const gplvm_data* data, double* rmse,
                         double* nlpd_per_entry) {
  return guarded([&] {
    const Score result = score(required("context", context), required("model", model),
                               to_latents(latents), required("data", data));
    required("rmse", rmse) = result.rmse;
    required("nlpd_per_entry", nlpd_per_entry) = result.nlpd_per_entry;
  });
}
