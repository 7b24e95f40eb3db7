#include "model/row_sample.hpp"

#include <algorithm>

namespace gplvm {
namespace {

template <class T>
Matrix as_doubles(MatrixView<const T> all, std::span<const Index> rows) {
  Matrix chosen(std::ssize(rows), all.cols);
  for (Index i = 0; i < chosen.rows; ++i)
    std::copy_n(all.row(rows[i]), all.cols, chosen.view().row(i));
  return chosen;
}

}  // namespace

Matrix copy_rows(MatrixView<const double> all, std::span<const Index> rows) {
  return as_doubles(all, rows);
}

RowSample::RowSample(const Data& data, std::span<const Index> rows)
    : is_sparse_(std::holds_alternative<SparseView>(data.values)) {
  if (data.rows.covariates.given()) covariates_ = copy_rows(data.rows.covariates, rows);
  if (data.rows.covariate_variance.given())
    covariate_variance_ = copy_rows(data.rows.covariate_variance, rows);
  if (!is_sparse_) {
    dense_ = std::visit([&](auto view) { return as_doubles(view, rows); },
                        std::get<DataView>(data.values));
    if (data.weights.given()) weights_ = copy_rows(data.weights, rows);
    return;
  }
  const auto& all = std::get<SparseView>(data.values);
  sparse_ = {.cols = all.pattern.cols, .absent_is_zero = all.absent_is_zero};
  for (const Index n : rows) {
    for (Index e = all.pattern.row_starts[n]; e < all.pattern.row_starts[n + 1]; ++e) {
      sparse_.columns.push_back(all.pattern.columns[e]);
      sparse_.values.push_back(all.values[e]);
    }
    sparse_.row_starts.push_back(std::ssize(sparse_.values));
  }
}

Data RowSample::data() const {
  Data data = is_sparse_ ? Data(sparse_.view()) : Data(dense_.view(), weights_.view());
  data.rows = {.covariates = covariates_.view(), .covariate_variance = covariate_variance_.view()};
  return data;
}

}  // namespace gplvm
