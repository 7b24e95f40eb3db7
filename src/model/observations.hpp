#pragma once

#include <memory>
#include <vector>

#include "model/data_survey.hpp"
#include "ops/entries.hpp"

namespace gplvm {

/// Some rows of the standardised data. Holes hold zero in every array.
struct Tile {
  Entries entries;
  ConstView y;
  ConstView weights;   ///< This and the next are left out for complete, unweighted data.
  ConstView observed;  ///< 1 or 0
};

/// The data on the back end's device. Dense values stay in their own type.
class Observations {
 public:
  /// On the CPU, `data` is not copied and must outlive this.
  Observations(Backend& backend, const Data& data, DataSurvey survey,
               const Standardization& standardization);

  const DataSurvey& survey() const { return survey_; }
  Index rows() const { return survey_.rows; }
  Index columns() const { return survey_.columns; }
  /// The values per row in an array of entries that belongs to a chunk.
  Index chunk_width() const { return survey_.sparse ? 1 : survey_.columns; }

  /// Each stored entry's column, if the data are sparse.
  MatrixView<const std::int32_t> entry_columns() const {
    return {pattern_.columns, 1, sparse_y_.cols};
  }

  /// Add this to a bound on the standardised data to put it in the data's own units.
  double log_jacobian() const { return log_jacobian_; }

 private:
  friend class TileReader;
  template <class T>
  const T* place(const T* host, Index count, bool must_copy = false);
  template <class T>
  MatrixView<const T> place(MatrixView<const T> host);

  Backend& backend_;
  DataSurvey survey_;
  std::vector<std::shared_ptr<void>> copies_;
  const double* offset_;
  const double* inverse_scale_ = nullptr;
  double weight_factor_;
  double log_jacobian_;
  DataView dense_;
  ConstView weights_;
  SparseRows pattern_;
  ConstView sparse_y_;
  const double* stored_values_ = nullptr;  // Of a zero-filled matrix, not standardised.
};

/// Reads up to `capacity` rows at a time. A tile lasts until the next is read.
class TileReader {
 public:
  TileReader(const Observations& observations, Index capacity);
  Tile read(RowSet rows) const;

 private:
  const Observations& source_;
  Index capacity_;
  Buffer<> storage_;
};

}  // namespace gplvm
