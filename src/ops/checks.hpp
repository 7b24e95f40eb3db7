// Argument checks of the public operations, done once at the entrance.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "backend/backend.hpp"
#include "gplvm/data.hpp"
#include "gplvm/ops.hpp"

namespace gplvm {

template <class T>
void require_shape(std::string_view name, MatrixView<T> view, Index rows, Index cols) {
  if (view.rows != rows || view.cols != cols || rows < 0 || cols < 0) {
    throw InvalidArgument(
        fmt::format("{} must be {} x {}, not {} x {}", name, rows, cols, view.rows, view.cols));
  }
  if (view.size() > 0 && !view.given()) throw InvalidArgument(fmt::format("{} is null", name));
  if (view.stride < cols) {
    throw InvalidArgument(fmt::format("{} has a stride of {}, which is less than its {} columns",
                                      name, view.stride, cols));
  }
}

template <class T>
void require_size(std::string_view name, std::span<T> values, Index size) {
  if (std::ssize(values) != size) {
    throw InvalidArgument(fmt::format("{} must hold {} values, not {}", name, size, values.size()));
  }
  if (size > 0 && !values.data()) throw InvalidArgument(fmt::format("{} is null", name));
}

template <class T>
void allow_shape(std::string_view name, MatrixView<T> view, Index rows, Index cols) {
  if (view.given()) require_shape(name, view, rows, cols);
}

template <class T>
void allow_size(std::string_view name, std::span<T> values, Index size) {
  if (values.data()) require_size(name, values, size);
}

template <class T>
MatrixView<T> as_row(std::span<T> values) {
  return {values.data(), 1, std::ssize(values)};
}

enum class Range { finite, non_negative, positive };

/// For host memory.
template <class T>
void require_range(std::string_view name, MatrixView<T> view, Range range) {
  using Limits = std::numeric_limits<std::remove_const_t<T>>;
  const auto lowest = range == Range::finite     ? Limits::lowest()
                      : range == Range::positive ? Limits::min()
                                                 : T{0};
  const auto outside = [lowest](T value) {
    return !((value >= lowest) & (value <= Limits::max()));
  };
  const Index length = view.stride == view.cols ? view.size() : view.cols;
  for (Index i = 0; length > 0 && i < view.size() / length; ++i) {
    const T* values = view.row(i);
    std::remove_const_t<T> found = 0;  // Of type T and with no early exit, so that this vectorises.
#pragma omp simd reduction(max : found)
    for (Index j = 0; j < length; ++j) found = std::max<T>(found, outside(values[j]) ? 1 : 0);
    if (found == 0) continue;
    const Index j = std::find_if(values, values + length, outside) - values;
    constexpr const char* kWanted[] = {"", " and not negative", " and positive"};
    throw InvalidArgument(fmt::format("{} must be finite{}, but holds {} at ({}, {})", name,
                                      kWanted[static_cast<int>(range)], values[j],
                                      i + j / view.cols, j % view.cols));
  }
}

inline void require_inducing_limits(Index count, Index dims) {
  if (count < 1 || dims < 1 || count > kMaxInducing || dims > kMaxLatentDim) {
    throw InvalidArgument(fmt::format("inducing must be from 1 x 1 to {} x {}, not {} x {}",
                                      kMaxInducing, kMaxLatentDim, count, dims));
  }
}

/// For host memory.
inline void require_pattern(std::string_view name, const SparsePattern& pattern) {
  const auto& starts = pattern.row_starts;
  if (starts.empty() || starts.front() != 0 || starts.back() != std::ssize(pattern.columns) ||
      !std::ranges::is_sorted(starts)) {
    throw InvalidArgument(
        fmt::format("{}.row_starts must rise from 0 to the number of entries", name));
  }
  for (Index n = 0; n < pattern.rows(); ++n) {
    for (Index e = starts[n]; e < starts[n + 1]; ++e) {
      const Index lowest = e == starts[n] ? 0 : Index{pattern.columns[e - 1]} + 1;
      if (pattern.columns[e] < lowest || pattern.columns[e] >= pattern.cols) {
        throw InvalidArgument(
            fmt::format("{}.columns must ascend from 0 to under {}, but row {} has {}", name,
                        pattern.cols, n, pattern.columns[e]));
      }
    }
  }
}

inline void check_chol(const Backend& backend, ConstView chol, Index size) {
  require_shape("chol", chol, size, size);
  if (backend.is_host()) {
    require_range("the diagonal of chol", ConstView(chol.data, size, 1, chol.stride + 1),
                  Range::positive);
  }
}

struct RbfShape {
  Index rows;
  Index inducing;
  Index dims;
};

/// Values are checked only in host memory: on a GPU that would take a synchronisation.
template <class T>
RbfShape check_rbf(const Backend& backend, std::string_view mean_name,
                   const Latents<const T>& latents, const Rbf<const T>& kernel) {
  const RbfShape shape{latents.mean.rows, kernel.inducing.rows, kernel.inducing.cols};
  require_inducing_limits(shape.inducing, shape.dims);
  require_shape("inducing", kernel.inducing, shape.inducing, shape.dims);
  if (latents.mean.cols != shape.dims) {
    throw InvalidArgument(fmt::format("{} has {} columns, but inducing has {}", mean_name,
                                      latents.mean.cols, shape.dims));
  }
  require_shape(mean_name, latents.mean, shape.rows, shape.dims);
  allow_shape("variance", latents.variance, shape.rows, shape.dims);
  require_size("lengthscale", kernel.lengthscale, shape.dims);
  const MatrixView<const T> signal_variance(kernel.signal_variance, 1, 1);
  require_shape("signal_variance", signal_variance, 1, 1);
  if (backend.is_host()) {
    require_range("lengthscale", as_row(kernel.lengthscale), Range::positive);
    require_range("signal_variance", signal_variance, Range::positive);
    require_range("inducing", kernel.inducing, Range::finite);
    require_range(mean_name, latents.mean, Range::finite);
    if (latents.variance.given()) require_range("variance", latents.variance, Range::non_negative);
  }
  return shape;
}

template <class T>
void check_rbf_gradients(const RbfShape& shape, std::string_view d_mean_name, bool has_variance,
                         const Latents<T>& d_latents, const Rbf<T>& d_kernel) {
  require_shape(d_mean_name, d_latents.mean, shape.rows, shape.dims);
  if (has_variance) {
    require_shape("d_latents.variance", d_latents.variance, shape.rows, shape.dims);
  } else if (d_latents.variance.given() && shape.rows > 0) {
    throw InvalidArgument("d_latents.variance must be left out when variance is");
  }
  require_shape("d_kernel.inducing", d_kernel.inducing, shape.inducing, shape.dims);
  require_size("d_kernel.lengthscale", d_kernel.lengthscale, shape.dims);
  require_shape("d_kernel.signal_variance", MatrixView<T>(d_kernel.signal_variance, 1, 1), 1, 1);
}

}  // namespace gplvm
