#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "model/data_survey.hpp"
#include "model/row_stream.hpp"
#include "ops/entries.hpp"

namespace gplvm {

/// Some rows of the standardised data. Holes hold zero in every array.
struct Tile {
  Entries entries;
  ConstView y;
  ConstView weights;   ///< This and the next are left out for complete, unweighted data.
  ConstView observed;  ///< 1 or 0
  Link link;
  /// What the likelihood adds to f: zeros under the identity link, where `y` is without them.
  const double* column_offsets;
  const double* row_offsets;
};

/// The bytes of a device that resident arrays may take. The rest is left for workspace.
inline std::size_t resident_room(const Memory& memory) { return memory.free_bytes() / 4 * 3; }

/// The data as a back end reads them. Dense values stay in their own type.
class Observations {
 public:
  /// `data` must outlive this. Dense data that take more than `room` bytes, or than the device has,
  /// are streamed to it; others are copied there.
  Observations(Backend& backend, const Data& data, DataSurvey survey,
               const Standardization& standardization,
               std::size_t room = std::numeric_limits<std::size_t>::max());

  Backend& backend() const { return backend_; }
  const Shard& shard() const { return survey_.shard; }
  /// Reading streamed rows waits for the device, and so cannot be part of a recorded step.
  bool streamed() const { return streamed_; }
  /// Where a RowSet's list has to be. The host reads those of streamed rows.
  Place place_of_lists() const { return streamed_ ? Place::pinned : Place::device; }
  const DataSurvey& survey() const { return survey_; }
  Index rows() const { return survey_.rows; }
  Index columns() const { return survey_.columns; }
  /// The values per row in an array of entries that belongs to a chunk.
  Index chunk_width() const { return survey_.sparse ? 1 : survey_.columns; }

  /// Of sparse data. Every strand's arrays of entries are this long.
  Index stored_entries() const { return sparse_y_.cols; }
  /// Each stored entry's column, if the data are sparse.
  MatrixView<const std::int32_t> entry_columns() const {
    return {pattern_.columns, 1, stored_entries()};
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
  Link link_;
  ConstView row_offsets_;
  const double* offset_ = nullptr;
  const double* link_offsets_ = nullptr;
  const double* inverse_scale_ = nullptr;
  double weight_factor_;
  double log_jacobian_;
  bool streamed_ = false;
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
  Tile read_values(RowSet rows) const;

  const Observations& source_;
  Index capacity_;
  Buffer<> storage_;
  Buffer<> row_offsets_;  // The tile's, and then zeros.
  mutable std::optional<RowStream> stream_;
};

}  // namespace gplvm
