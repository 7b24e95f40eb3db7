#include "model/observations.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "ops/checks.hpp"

namespace gplvm {
namespace {

struct ColumnMoments {
  std::vector<double> mean;
  std::vector<double> variance;
};

template <class T>
ColumnMoments find_moments(MatrixView<const T> data) {
  const auto columns = static_cast<std::size_t>(data.cols);
  const auto rows = static_cast<double>(data.rows);
  ColumnMoments moments{std::vector<double>(columns), std::vector<double>(columns)};
  // Sums are taken about the first row, so that a constant column comes out exactly so.
  for (Index n = 0; n < data.rows; ++n) {
    for (Index d = 0; d < data.cols; ++d) {
      moments.mean[d] += static_cast<double>(data(n, d)) - data(0, d);
    }
  }
  for (Index d = 0; d < data.cols; ++d) moments.mean[d] = data(0, d) + moments.mean[d] / rows;
  for (Index n = 0; n < data.rows; ++n) {
    for (Index d = 0; d < data.cols; ++d) {
      const double deviation = data(n, d) - moments.mean[d];
      moments.variance[d] += deviation * deviation;
    }
  }
  for (double& variance : moments.variance) variance /= rows;
  return moments;
}

}  // namespace

DataShape checked_shape(const DataView& data) {
  return std::visit(
      [](auto view) {
        if (view.rows < 1 || view.cols < 1) {
          throw InvalidArgument(
              fmt::format("data must not be empty, but is {} x {}", view.rows, view.cols));
        }
        require_shape("data", view, view.rows, view.cols);
        return DataShape{view.rows, view.cols};
      },
      data);
}

Standardization find_standardization(const DataView& data, bool per_column) {
  const auto [mean, variance] = std::visit([](auto view) { return find_moments(view); }, data);
  const double total = std::accumulate(variance.begin(), variance.end(), 0.0);
  if (!std::isfinite(total)) {
    std::visit([](auto view) { require_range("data", view, Range::finite); }, data);
    throw InvalidArgument("data are too large: their variance overflows");
  }
  const double overall = total > 0 ? std::sqrt(total / static_cast<double>(mean.size())) : 1;

  Standardization result{mean, std::vector<double>(mean.size(), overall)};
  for (std::size_t d = 0; per_column && d < mean.size(); ++d) {
    // A column that only rounding keeps from being constant must not be blown up to unit size.
    const double rounding =
        64 * std::numeric_limits<double>::epsilon() * std::max(std::abs(mean[d]), overall);
    if (std::sqrt(variance[d]) > rounding) result.scale[d] = std::sqrt(variance[d]);
  }
  return result;
}

Observations::Observations(Backend& backend, const DataView& data,
                           const Standardization& standardization)
    : backend_(backend),
      shape_(checked_shape(data)),
      data_(data),
      offset_(backend, 1, shape_.columns),
      inverse_scale_(backend, 1, shape_.columns) {
  std::vector<double> inverse_scale;
  for (const double scale : standardization.scale) {
    inverse_scale.push_back(1 / scale);
    log_jacobian_ -= static_cast<double>(shape_.rows) * std::log(scale);
  }
  backend.from_host(offset_.data, standardization.offset);
  backend.from_host(inverse_scale_.data, inverse_scale);
  if (backend.is_host()) return;

  std::visit(
      [&]<class T>(MatrixView<const T>& view) {
        const std::size_t bytes = ((view.rows - 1) * view.stride + view.cols) * sizeof(T);
        device_copy_ = backend.allocate(bytes);
        backend.upload(device_copy_.get(), view.data, bytes);
        view.data = static_cast<const T*>(device_copy_.get());
      },
      data_);
}

void Observations::read(RowSet rows, View out) const {
  std::visit(
      [&]<class T>(MatrixView<const T> view) {
        backend_.apply(rows.count, view.cols,
                       ReadObservations<T>{view, rows, offset_.data, inverse_scale_.data, out});
      },
      data_);
}

}  // namespace gplvm
