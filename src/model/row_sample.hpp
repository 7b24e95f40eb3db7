#pragma once

#include <span>

#include "gplvm/data.hpp"

namespace gplvm {

Matrix copy_rows(MatrixView<const double> all, std::span<const Index> rows);

/// A copy of some rows of the data, dense or sparse as those are. Of the facts about
/// them it keeps the covariates.
class RowSample {
 public:
  RowSample(const Data& data, std::span<const Index> rows);
  Data data() const;

 private:
  bool is_sparse_;
  SparseMatrix sparse_;
  Matrix dense_;
  Matrix weights_;
  Matrix covariates_;
  Matrix covariate_variance_;
};

}  // namespace gplvm
