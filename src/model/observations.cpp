#include "model/observations.hpp"

#include <cmath>
#include <utility>

#include "formulas/catalogues/latents.hpp"
#include "formulas/catalogues/training.hpp"

namespace gplvm {

template <class T>
const T* Observations::place(const T* host, Index count, bool must_copy) {
  if (backend_.is_host() && !must_copy) return host;
  void* copy = copies_.emplace_back(backend_.allocate(count * sizeof(T))).get();
  backend_.upload(copy, host, count * sizeof(T));
  return static_cast<const T*>(copy);
}

template <class T>
MatrixView<const T> Observations::place(MatrixView<const T> host) {
  if (host.size() > 0) host.data = place(host.data, (host.rows - 1) * host.stride + host.cols);
  return host;
}

Observations::Observations(Backend& backend, const Data& data, DataSurvey survey,
                           const Standardization& standardization, std::size_t room)
    : backend_(backend),
      survey_(std::move(survey)),
      link_(standardization.link),
      weight_factor_(data.weights.given() ? 1 / standardization.typical_weight : 1),
      log_jacobian_(
          (survey_.log_weights + static_cast<double>(survey_.entries) * std::log(weight_factor_)) /
          2) {
  std::vector<double> inverse_scale;
  for (Index d = 0; d < columns(); ++d) {
    inverse_scale.push_back(1 / standardization.scale[d]);
    log_jacobian_ -= static_cast<double>(survey_.counts[d]) * std::log(standardization.scale[d]);
  }
  inverse_scale_ = place(inverse_scale.data(), columns(), true);
  const bool centred = link_ == Link::identity;
  const std::vector<double> zeros(columns());
  const Matrix& row_offset = standardization.row_offset;
  offset_ = place((centred ? standardization.offset : zeros).data(), columns(), true);
  link_offsets_ = place((centred ? zeros : standardization.offset).data(), columns(), true);
  if (row_offset.rows > 0)
    row_offsets_ = {place(row_offset.values.data(), 2 * rows(), true), rows(), 2};

  const auto* sparse = std::get_if<SparseView>(&data.values);
  if (!sparse) {
    dense_ = std::get<DataView>(data.values);
    weights_ = data.weights;
    const auto bytes = [](auto view) { return view.rows * view.stride * sizeof *view.data; };
    streamed_ = !backend.is_host() && std::visit(bytes, dense_) + bytes(weights_) >
                                          std::min(room, resident_room(backend));
    if (streamed_) return;
    dense_ = std::visit([&](auto view) { return DataView(place(view)); }, dense_);
    weights_ = place(weights_);
    return;
  }
  const Index count = std::ssize(sparse->values);
  pattern_ = {{},
              place(sparse->pattern.row_starts.data(), rows() + 1),
              place(sparse->pattern.columns.data(), count)};
  if (sparse->absent_is_zero) {
    stored_values_ = place(sparse->values.data(), count);
    return;
  }
  Matrix values(2, count);
  for (Index e = 0, n = 0; e < count; ++e) {
    while (e >= sparse->pattern.row_starts[n + 1]) ++n;
    if (std::isnan(sparse->values[e])) continue;
    const Index d = sparse->pattern.columns[e];
    const double offset = standardization.offset[d] + standardization.of_row(n);
    values(0, e) = (sparse->values[e] - (centred ? offset : 0)) * inverse_scale[d];
    values(1, e) = 1;
  }
  sparse_y_ = {place(values.values.data(), 2 * count, true), 1, count};
  weights_ = {sparse_y_.row(1), 1, count};
}

TileReader::TileReader(const Observations& observations, Index capacity)
    : source_(observations),
      capacity_(observations.survey().sparse ? 0 : std::min(capacity, observations.rows())),
      storage_(observations.backend_, (observations.survey().weighted ? 3 : 1) * capacity_,
               observations.columns()),
      row_offsets_(observations.backend_, 2, std::min(capacity, observations.rows())) {
  source_.backend_.fill(row_offsets_, 0);
  if (!source_.streamed_) return;
  stream_.emplace(source_.backend_, DenseRows{source_.dense_, source_.weights_}, capacity_,
                  source_.survey_.threads);
}

Tile TileReader::read(RowSet rows) const {
  Tile tile = read_values(rows);
  const bool centred = source_.link_ == Link::identity;
  tile.link = source_.link_;
  tile.column_offsets = source_.link_offsets_;
  tile.row_offsets = row_offsets_.row(centred ? 1 : 0);
  // Sparse values were centred once and for all.
  if (!source_.row_offsets_.given() || (centred && source_.survey_.sparse)) return tile;
  Backend& backend = source_.backend_;
  backend.apply(rows.count, 1,
                ReadLatents{source_.row_offsets_, {}, rows, {row_offsets_.data, rows.count, 1}});
  if (!centred) return tile;
  backend.apply(rows.count, storage_.cols,
                OnDense<SubtractRowOffsets>{
                    {row_offsets_.data, source_.inverse_scale_, tile.observed, storage_}});
  return tile;
}

Tile TileReader::read_values(RowSet rows) const {
  Backend& backend = source_.backend_;
  const SparseRows pattern{rows, source_.pattern_.starts, source_.pattern_.columns};
  if (source_.survey_.sparse) {
    return {{backend, pattern, source_.columns(), source_.rows(), source_.sparse_y_.cols},
            source_.sparse_y_,
            source_.weights_,
            source_.weights_};
  }
  const auto array = [&](Index i) {
    return i == 0 || source_.survey_.weighted ? storage_.row_range(i * capacity_, rows.count)
                                              : View();
  };
  DenseRows dense{source_.dense_, source_.weights_};
  if (stream_) {
    dense = stream_->fetch(rows);
    rows = {0, rows.count};
  } else if (pattern.starts) {
    const Index sharers = Entries(backend, rows.count, source_.columns()).sharers();
    backend.fill(array(0), 0);
    backend.apply(rows.count, sharers,
                  SpreadEntries{pattern, sharers, source_.stored_values_, array(0)});
    dense.values = ConstView(array(0));
    rows = {0, rows.count};
  }
  std::visit(
      [&]<class T>(MatrixView<const T> view) {
        const ReadObservations<T> plain{view, rows, source_.offset_, source_.inverse_scale_,
                                        array(0)};
        if (!source_.survey_.weighted) return backend.apply(rows.count, view.cols, plain);
        backend.apply(rows.count, view.cols,
                      ReadMaskedObservations<T>{plain, dense.weights, source_.weight_factor_,
                                                array(1), array(2)});
      },
      dense.values);
  return {{backend, rows.count, source_.columns()}, array(0), array(1), array(2)};
}

}  // namespace gplvm
