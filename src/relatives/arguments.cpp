#include "relatives/arguments.hpp"

namespace gplvm {

void require_columns(std::string_view name, Index columns, Index of_model) {
  if (columns == of_model) return;
  throw InvalidArgument(
      fmt::format("{} has {} columns, but the model has {}", name, columns, of_model));
}

void require_inputs(std::string_view name, ConstView inputs, Index dims) {
  if (dims > 0) require_columns(name, inputs.cols, dims);
  if (inputs.rows < 1 || inputs.cols < 1) {
    throw InvalidArgument(fmt::format("{} must have at least one row and one column", name));
  }
  require_host_shape(name, inputs, inputs.rows, inputs.cols);
  require_range(name, inputs, Range::finite);
}

void require_matrix(std::string_view name, const Matrix& matrix, Index cols) {
  require_size(name, std::span(matrix.values), matrix.rows * matrix.cols);
  require_inputs(name, matrix.view(), cols);
}

void require_values(std::string_view name, std::span<const double> values, Index size,
                    Range range) {
  require_size(name, values, size);
  require_range(name, as_row(values), range);
}

void require_component_count(Index count, Index most) {
  if (count >= 1 && count <= most) return;
  throw InvalidArgument(
      fmt::format("the count of components must be from 1 to {}, not {}", most, count));
}

Kernel completed(const Kernel& given, const std::vector<double>& lengthscale_of_dimension) {
  Kernel kernel = Kernel::with_defaults(given.form, lengthscale_of_dimension);
  for (const auto part : {&Kernel::lengthscale, &Kernel::variance, &Kernel::shape}) {
    const std::vector<double>& values = given.*part;
    if (values.size() == 1 && !(kernel.*part).empty()) {
      std::ranges::fill(kernel.*part, values.front());
    } else if (!values.empty()) {
      kernel.*part = values;
    }
  }
  kernel.validate(std::ssize(lengthscale_of_dimension));
  return kernel;
}

std::vector<double> column_variances(ConstView inputs) {
  // Sums are taken about the first row, so that a constant column comes out exactly so.
  const double share = 1 / static_cast<double>(inputs.rows);
  std::vector<double> means(inputs.cols);
  std::vector<double> variances(inputs.cols);
  for (Index n = 0; n < inputs.rows; ++n) {
    for (Index q = 0; q < inputs.cols; ++q) means[q] += share * (inputs(n, q) - inputs(0, q));
  }
  for (Index n = 0; n < inputs.rows; ++n) {
    for (Index q = 0; q < inputs.cols; ++q) {
      const double gap = inputs(n, q) - inputs(0, q) - means[q];
      variances[q] += share * gap * gap;
    }
  }
  return variances;
}

Matrix copy_of(ConstView view) {
  Matrix copy(view.rows, view.cols);
  for (Index i = 0; i < view.rows; ++i) std::copy_n(view.row(i), view.cols, &copy(i, 0));
  return copy;
}

}  // namespace gplvm
