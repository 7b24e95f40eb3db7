#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "gplvm/data.hpp"

namespace gplvm {

struct Standardization {
  std::vector<double> offset;
  std::vector<double> scale;
};

struct DataShape {
  Index rows;
  Index columns;
};

/// Throws InvalidArgument for an empty or malformed view.
DataShape checked_shape(const DataView& data);

/// Centres each column, and scales all by one deviation or each by its own. Throws InvalidArgument
/// for an entry that is not finite.
Standardization find_standardization(const DataView& data, bool per_column);

/// The source of standardised rows. The data stay in their own type, on the back end's device.
class Observations {
 public:
  /// On the CPU, `data` is not copied and must outlive this.
  Observations(Backend& backend, const DataView& data, const Standardization& standardization);

  Index rows() const { return shape_.rows; }
  Index columns() const { return shape_.columns; }
  void read(RowSet rows, View out) const;

  /// Add this to a bound on the standardised data to put it in the data's own units.
  double log_jacobian() const { return log_jacobian_; }

 private:
  Backend& backend_;
  DataShape shape_;
  DataView data_;
  std::shared_ptr<void> device_copy_;
  Buffer<> offset_;
  Buffer<> inverse_scale_;
  double log_jacobian_ = 0;
};

}  // namespace gplvm
