#include "gplvm/model.hpp"

#include <algorithm>

#include "formulas/bound.hpp"
#include "model/likelihood.hpp"
#include "model/parameters.hpp"
#include "model/validation.hpp"
#include "ops/checks.hpp"

namespace gplvm {
namespace {

void require_matrix(std::string_view name, const Matrix& matrix, Index rows, Index cols,
                    Range range) {
  require_shape(name, matrix.view(), rows, cols);
  require_size(name, std::span(matrix.values), rows * cols);
  require_range(name, matrix.view(), range);
}

void require_vector(std::string_view name, std::span<const double> values, Index size,
                    Range range) {
  require_size(name, values, size);
  require_range(name, as_row(values), range);
}

/// An array that a model has only under a condition.
void require_matrix_if(bool present, std::string_view name, const Matrix& matrix, Index rows,
                       Index cols, Range range) {
  if (present) return require_matrix(name, matrix, rows, cols, range);
  if (matrix != Matrix())
    throw InvalidArgument(fmt::format("{} must be empty in this model", name));
}

void validate_choices(const Model& model) {
  const Index rows = model.latent_mean.rows;
  const Index dims = model.latent_dim();
  if (model.covariate_count < 0 || dims < 0)
    throw InvalidArgument("covariate_count must be from 0 to the width of inducing");
  if (!is_point(model.latent))
    require_range("latent_variance", model.latent_variance.view().col_range(0, dims),
                  Range::positive);
  require_matrix_if(has_full_covariance(model.latent), "latent_covariance", model.latent_covariance,
                    rows, packed_size(dims), Range::finite);
  require_matrix_if(model.inducing_window.cols > 0, "inducing_window", model.inducing_window,
                    model.inducing.rows, model.inducing.cols, Range::positive);
  require_matrix_if(model.row_offset.cols > 0, "row_offset", model.row_offset, rows, 2,
                    Range::finite);
  if (model.row_offset.rows > 0)
    require_range("row_offset's variance", model.row_offset.view().col_range(1, 1),
                  Range::non_negative);
  if ((model.latent == Latent::encoder) != (model.encoder_width > 0) || model.encoder_width < 0 ||
      model.encoder_width > kMaxEncoderWidth) {
    throw InvalidArgument(fmt::format(
        "encoder_width must be from 1 to {} with an encoder, and otherwise 0", kMaxEncoderWidth));
  }
  require_vector("encoder", model.encoder, layout_of(model).encoder.size(), Range::finite);
  require_vector("time_scale", {&model.time_scale, 1}, 1, Range::non_negative);
  require_vector("row_shrinkage", {&model.row_shrinkage, 1}, 1, Range::non_negative);
  require_vector("typical_exposure", {&model.typical_exposure, 1}, 1, Range::non_negative);
  check_degrees_of_freedom(model.degrees_of_freedom);
}

}  // namespace

std::vector<double> Model::relevance() const { return kernel.relevance(inducing.cols); }

std::vector<double> Model::median_latent_variance() const {
  std::vector<double> medians;
  std::vector<double> column(latent_variance.rows);
  for (Index q = 0; q < latent_variance.cols && !column.empty(); ++q) {
    for (Index n = 0; n < latent_variance.rows; ++n) column[n] = latent_variance(n, q);
    const auto upper = column.begin() + latent_variance.rows / 2;
    std::nth_element(column.begin(), upper, column.end());
    const double lower = column.size() % 2 == 1 ? *upper : *std::max_element(column.begin(), upper);
    medians.push_back((lower + *upper) / 2);
  }
  return medians;
}

std::vector<double> Model::noise_in_data_units() const {
  std::vector<double> noises;
  if (!traits_of(likelihood).has_noise) return noises;
  for (std::size_t d = 0; d < scale.size(); ++d) {
    noises.push_back(noise_variance.at(noise_variance.size() == 1 ? 0 : d) * typical_weight *
                     scale[d] * scale[d]);
  }
  const bool one_scale = std::ranges::adjacent_find(scale, std::not_equal_to()) == scale.end();
  if (noise_variance.size() == 1 && one_scale) noises.resize(1);
  return noises;
}

void validate_parameters(const Model& model) {
  const Index rows = model.latent_mean.rows;
  const Index dims = model.inducing.cols;
  const Index columns = std::ssize(model.offset);
  if (rows < 1) throw InvalidArgument("latent_mean must have at least one row");
  if (columns < 1) throw InvalidArgument("offset must hold at least one value");
  require_inducing_limits(model.inducing.rows, dims);
  require_matrix("inducing", model.inducing, model.inducing.rows, dims, Range::finite);
  require_matrix("latent_mean", model.latent_mean, rows, dims, Range::finite);
  require_matrix("latent_variance", model.latent_variance, rows, dims, Range::non_negative);
  model.kernel.validate(dims);
  require_vector("typical_weight", {&model.typical_weight, 1}, 1, Range::positive);
  require_vector("jitter", {&model.jitter, 1}, 1, Range::non_negative);
  require_vector("noise_variance", model.noise_variance,
                 model.noise_variance.size() == 1 ? 1 : columns, Range::positive);
  if (std::ranges::min(model.noise_variance) < kNoiseFloor) {
    throw InvalidArgument(fmt::format("noise_variance must be at least {}", kNoiseFloor));
  }
  require_vector("offset", model.offset, columns, Range::finite);
  require_vector("scale", model.scale, columns, Range::positive);
  validate_choices(model);
}

void validate_for_prediction(const Model& model) {
  validate_parameters(model);
  const Index columns = std::ssize(model.offset);
  const Index size = model.inducing.rows;
  require_matrix("inducing_mean", model.inducing_mean, columns, size, Range::finite);
  if (model.likelihood != Likelihood::gaussian && model.spectrum.rows != columns)
    throw InvalidArgument("spectrum must have a row for each column under this likelihood");
  if (model.covariances.values.empty()) {
    require_matrix("basis", model.basis, size, size, Range::finite);
    require_matrix("spectrum", model.spectrum, model.spectrum.rows == 1 ? 1 : columns, size,
                   Range::non_negative);
    if (model.covariances.rows != 0 || !model.covariance_of.empty())
      throw InvalidArgument("covariances is empty, but covariance_of is not");
    return;
  }
  if (model.basis.view().size() != 0 || model.spectrum.view().size() != 0)
    throw InvalidArgument("basis and spectrum must be empty when covariances is not");
  require_matrix("covariances", model.covariances, model.covariances.rows, packed_size(size),
                 Range::finite);
  require_size("covariance_of", std::span(model.covariance_of), columns);
  const auto [lowest, highest] = std::ranges::minmax(model.covariance_of);
  if (lowest < 0 || highest >= model.covariances.rows)
    throw InvalidArgument("covariance_of must hold row numbers of covariances");
}

DataSurvey survey_for(const Model& model, const Data& data) {
  DataSurvey survey = survey_data(data);
  if (survey.columns != std::ssize(model.offset)) {
    throw InvalidArgument(fmt::format("data has {} columns, but the model has {}", survey.columns,
                                      model.offset.size()));
  }
  return survey;
}

void require_finite_result(const Matrix& result) {
  if (!std::ranges::all_of(result.values, [](double value) { return std::isfinite(value); })) {
    throw NumericalError(
        "the result is not finite: the input is too large, or the model's kernel matrix would not "
        "factorise");
  }
}

void Model::validate() const {
  validate_for_prediction(*this);
  const Index columns = std::ssize(offset);
  if (observed != SparseMatrix()) {
    if (observed.absent_is_zero) throw InvalidArgument("observed must list its zeros");
    require_pattern("observed", observed.view().pattern);
    require_vector("observed.values", observed.values, std::ssize(observed.columns), Range::finite);
    if (observed.view().pattern.rows() != latent_mean.rows || observed.cols != columns) {
      throw InvalidArgument(
          fmt::format("observed must be {} x {}, or have no rows", latent_mean.rows, columns));
    }
  }
  require_vector("elbo", {&elbo, 1}, 1, Range::finite);
  if (!column_names.empty()) require_size("column_names", std::span(column_names), columns);
  for (const LabelColumn& label : labels) {
    require_size(fmt::format("labels '{}'", label.name), std::span(label.values), latent_mean.rows);
  }
}

}  // namespace gplvm
