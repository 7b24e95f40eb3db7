// The arrays of a model file, as docs/model-format.md lists them.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <iterator>
#include <limits>

#include "gplvm/io.hpp"
#include "io/npz.hpp"

namespace gplvm {
namespace {

constexpr const char* kVersionArray = "gplvm_format_version";
constexpr const char* kLabelNamesArray = "label_names";

std::string label_array(const std::string& name, std::size_t index) {
  return fmt::format("{}_{}", name, index);
}

/// The structured binding stops compiling when Model gains a member that is not stored.
template <class AnyModel, class Visit>
void for_each_member(AnyModel& model, const Visit& visit) {
  auto& [latent_mean, latent_variance, inducing, kernel, jitter, noise_variance, offset, scale,
         typical_weight, inducing_mean, basis, spectrum, covariances, covariance_of, elbo,
         elbo_trace, observed, column_names, labels, latent, covariate_count, latent_covariance,
         inducing_window, encoder_width, encoder, time_scale, likelihood, degrees_of_freedom,
         row_offset, row_shrinkage, typical_exposure] = model;
  visit("latent_mean", latent_mean);
  visit("latent_variance", latent_variance);
  visit("inducing", inducing);
  visit("kernel", kernel.form);
  visit("lengthscale", kernel.lengthscale);
  visit("signal_variance", kernel.variance);
  visit("kernel_shape", kernel.shape);
  visit("jitter", jitter);
  visit("noise_variance", noise_variance);
  visit("offset", offset);
  visit("scale", scale);
  visit("typical_weight", typical_weight);
  visit("inducing_mean", inducing_mean);
  visit("basis", basis);
  visit("spectrum", spectrum);
  visit("covariances", covariances);
  visit("covariance_of", covariance_of);
  visit("elbo", elbo);
  visit("elbo_trace", elbo_trace);
  visit("observed", observed);
  visit("column_names", column_names);
  visit("labels", labels);
  visit("latent", latent);
  visit("covariate_count", covariate_count);
  visit("latent_covariance", latent_covariance);
  visit("inducing_window", inducing_window);
  visit("encoder_width", encoder_width);
  visit("encoder", encoder);
  visit("time_scale", time_scale);
  visit("likelihood", likelihood);
  visit("degrees_of_freedom", degrees_of_freedom);
  visit("row_offset", row_offset);
  visit("row_shrinkage", row_shrinkage);
  visit("typical_exposure", typical_exposure);
}

struct Saver {
  io::NpzWriter& archive;

  template <class T>
  void numbers(const std::string& name, const T* values, std::size_t count,
               const io::Shape& shape) const {
    std::string array = io::npy_header(io::npy_type<T>(), shape);
    array += io::bytes_of(values, count);
    archive.add(name, std::move(array));
  }
  void operator()(const std::string& name, double value) const { numbers(name, &value, 1, {}); }
  void operator()(const std::string& name, Index value) const { numbers(name, &value, 1, {}); }
  void operator()(const std::string& name, const std::string& text) const {
    (*this)(name, std::vector{text});
  }
  template <class Choice>
  requires std::is_enum_v<Choice>
  void operator()(const std::string& name, Choice choice) const {
    (*this)(name, std::string(to_string(choice)));
  }
  template <class T>
  void operator()(const std::string& name, const std::vector<T>& values) const {
    numbers(name, values.data(), values.size(), {std::ssize(values)});
  }
  /// Takes the smaller type where that changes no value.
  template <class Small, class T>
  void compactly(const std::string& name, const std::vector<T>& values) const {
    const bool exact = std::ranges::all_of(values, [](T value) {
      return std::abs(value) <= std::numeric_limits<Small>::max() &&
             static_cast<Small>(value) == value;
    });
    exact ? (*this)(name, std::vector<Small>(values.begin(), values.end())) : (*this)(name, values);
  }
  void operator()(const std::string& name, const SparseMatrix& matrix) const {
    numbers(name + "_width", &matrix.cols, 1, {});
    (*this)(name + "_row_starts", matrix.row_starts);
    compactly<std::uint16_t>(name + "_columns", matrix.columns);
    compactly<float>(name + "_values", matrix.values);
  }
  void operator()(const std::string& name, const Matrix& matrix) const {
    archive.add(name, io::npy_header(io::npy_type<double>(), {matrix.rows, matrix.cols}),
                io::bytes_of(matrix.values.data(), matrix.values.size()));
  }
  /// Matrices are large, so the archive borrows them until it commits.
  void operator()(const std::string& name, Matrix&& temporary) const = delete;
  void operator()(const std::string& name, const std::vector<std::string>& values) const {
    archive.add(name, io::npy_text_array(name, values));
  }
  void operator()(const std::string& name, const std::vector<LabelColumn>& labels) const {
    std::vector<std::string> names;
    for (const LabelColumn& label : labels) {
      (*this)(label_array(name, names.size()), label.values);
      names.push_back(label.name);
    }
    (*this)(kLabelNamesArray, names);
  }
};

struct Loader {
  const io::NpzReader& archive;

  io::NpyReader open(const std::string& name, std::size_t dimensions) const {
    io::NpyReader array = archive.open(name);
    array.require_dimensions(dimensions, dimensions);
    return array;
  }
  void operator()(const std::string& name, double& value) const {
    value = open(name, 0).numbers<double>().front();
  }
  void operator()(const std::string& name, std::vector<double>& values) const {
    values = open(name, 1).numbers<double>();
  }
  template <std::integral T>
  std::vector<T> counts(const std::string& name, std::size_t dimensions) const {
    std::vector<T> values;
    for (const double value : open(name, dimensions).numbers<double>()) {
      const bool fits = value >= 0 && value < std::ldexp(1, std::numeric_limits<T>::digits);
      if (!fits || value != std::floor(value)) {
        io::fail(archive.place(name), "corrupt: element {} is {}, which is not an index",
                 values.size(), value);
      }
      values.push_back(static_cast<T>(value));
    }
    return values;
  }
  void operator()(const std::string& name, std::vector<Index>& values) const {
    values = counts<Index>(name, 1);
  }
  void operator()(const std::string& name, Index& value) const {
    value = counts<Index>(name, 0).front();
  }
  std::string text(const std::string& name) const {
    const std::vector<std::string> texts = open(name, 1).strings();
    if (texts.size() != 1) io::fail(archive.place(name), "corrupt: it must hold one text");
    return texts.front();
  }
  void operator()(const std::string& name, std::string& value) const { value = text(name); }
  void operator()(const std::string& name, Latent& value) const {
    value = parse_latent(text(name));
  }
  void operator()(const std::string& name, Likelihood& value) const {
    value = parse_likelihood(text(name));
  }
  void operator()(const std::string& name, SparseMatrix& matrix) const {
    matrix.cols = counts<Index>(name + "_width", 0).front();
    (*this)(name + "_row_starts", matrix.row_starts);
    matrix.columns = counts<std::int32_t>(name + "_columns", 1);
    (*this)(name + "_values", matrix.values);
  }
  void operator()(const std::string& name, Matrix& matrix) const {
    io::NpyReader array = open(name, 2);
    matrix.rows = array.shape()[0];
    matrix.cols = array.shape()[1];
    matrix.values = array.numbers<double>();
  }
  void operator()(const std::string& name, std::vector<std::string>& values) const {
    values = open(name, 1).strings();
  }
  void operator()(const std::string& name, std::vector<LabelColumn>& labels) const {
    for (const std::string& label_name : open(kLabelNamesArray, 1).strings()) {
      labels.push_back({label_name, open(label_array(name, labels.size()), 1).strings()});
    }
  }
};

}  // namespace

void save_model(const std::filesystem::path& path, const Model& model) {
  model.validate();
  io::NpzWriter archive(path);
  const Saver save{archive};
  const std::int64_t version = kModelFormatVersion;
  save.numbers(kVersionArray, &version, 1, {});
  for_each_member(model, save);
  archive.commit();
}

Model load_model(const std::filesystem::path& path) {
  const io::NpzReader archive(path);
  if (!archive.contains(kVersionArray)) {
    io::fail(path, "not a gplvm model: the archive has no array {}", kVersionArray);
  }
  const Loader load{archive};
  double version = 0;
  load(kVersionArray, version);
  if (version > kModelFormatVersion) {
    io::fail(path, "the model has format version {}, newer than {}; it needs a newer gplvm",
             version, kModelFormatVersion);
  }
  if (version != kModelFormatVersion) io::fail(path, "corrupt: no format has version {}", version);
  Model model;
  try {
    for_each_member(model, load);
    model.validate();
  } catch (const InvalidArgument& error) {
    io::fail(path, "the model is not valid: {}", error.what());
  }
  return model;
}

}  // namespace gplvm
