#include "model/row_stream.hpp"

#include <utility>

namespace gplvm {
namespace {

template <class T>
MatrixView<const T> gather(MatrixView<const T> all, RowSet rows, void* out, int threads) {
  if (!all.given()) return {};
  const MatrixView<T> gathered(static_cast<T*>(out), rows.count, all.cols);
#pragma omp parallel for num_threads(threads)
  for (Index i = 0; i < rows.count; ++i) std::copy_n(all.row(rows[i]), all.cols, gathered.row(i));
  return gathered;
}

}  // namespace

RowStream::RowStream(Backend& backend, const DenseRows& source, Index capacity, int threads)
    : backend_(backend),
      source_(source),
      threads_(threads),
      slots_{make_slot(capacity), make_slot(capacity)} {}

RowStream::Slot RowStream::make_slot(Index capacity) const {
  const auto row_bytes = [](auto view) -> Index { return view.cols * sizeof *view.data; };
  return {{backend_, capacity, std::visit(row_bytes, source_.values), Place::pinned},
          {backend_, capacity, source_.weights.cols, Place::pinned}};
}

DenseRows RowStream::fetch(RowSet rows) {
  slots_[0].wait_for_readers = backend_.milestone();
  std::swap(slots_[0], slots_[1]);
  const Slot& slot = slots_[0];
  slot.wait_for_readers();
  const auto gather_values = [&](auto view) {
    return DataView(gather(view, rows, slot.values.data, threads_));
  };
  return {std::visit(gather_values, source_.values),
          gather(source_.weights, rows, slot.weights.data, threads_)};
}

}  // namespace gplvm
