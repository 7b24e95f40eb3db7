#pragma once

#include <array>
#include <functional>

#include "backend/backend.hpp"
#include "formulas/rows.hpp"
#include "gplvm/data.hpp"

namespace gplvm {

struct DenseRows {
  DataView values;
  ConstView weights;  ///< May be left out.
};

/// Brings rows of a host table within a device's reach, through two pinned buffers in turn. The
/// host fills one while the device still works on what the other held.
class RowStream {
 public:
  RowStream(Backend& backend, const DenseRows& source, Index capacity, int threads);

  /// The rows, side by side. Work that reads them must be queued before the next call.
  DenseRows fetch(RowSet rows);

 private:
  struct Slot {
    Buffer<std::byte> values;
    Buffer<> weights;
    std::function<void()> wait_for_readers = [] {};
  };
  Slot make_slot(Index capacity) const;

  Backend& backend_;
  DenseRows source_;
  int threads_;
  std::array<Slot, 2> slots_;
};

}  // namespace gplvm
