// Argument checks of the public operations, done once at the entrance.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "backend/backend.hpp"
#include "cpu/backend.hpp"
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

inline void require_on_host(std::string_view name, const void* data, Index size) {
  if (size > 0 && !host_can_read(data))
    throw InvalidArgument(fmt::format("{} must be in host memory", name));
}

template <class T>
void require_host_shape(std::string_view name, MatrixView<T> view, Index rows, Index cols) {
  require_shape(name, view, rows, cols);
  require_on_host(name, view.data, view.size());
}

template <class T>
void allow_size(std::string_view name, std::span<T> values, Index size) {
  if (!values.empty()) require_size(name, values, size);
}

inline void require_reachable(const Backend& backend, std::string_view name, const void* data,
                              Index size) {
  if (size == 0 || backend.can_reach(data)) return;
  throw InvalidArgument(fmt::format("{} is not in the memory of the context's device, {}", name,
                                    backend.is_host() ? "the CPU" : backend.description()));
}

// The same for arrays in a back end's memory.

template <class T>
void require_shape(const Backend& backend, std::string_view name, MatrixView<T> view, Index rows,
                   Index cols) {
  require_shape(name, view, rows, cols);
  require_reachable(backend, name, view.data, view.size());
}

template <class T>
void require_size(const Backend& backend, std::string_view name, std::span<T> values, Index size) {
  require_size(name, values, size);
  require_reachable(backend, name, values.data(), size);
}

template <class T>
void allow_shape(const Backend& backend, std::string_view name, MatrixView<T> view, Index rows,
                 Index cols) {
  if (view.given()) require_shape(backend, name, view, rows, cols);
}

template <class T>
void allow_size(const Backend& backend, std::string_view name, std::span<T> values, Index size) {
  if (values.data()) require_size(backend, name, values, size);
}

template <class T>
MatrixView<T> as_row(std::span<T> values) {
  return {values.data(), 1, std::ssize(values)};
}

enum class Range { finite, non_negative, positive };

inline std::string_view describe(Range range) {
  constexpr std::string_view kWords[] = {"finite", "finite and not negative",
                                         "finite and positive"};
  return kWords[static_cast<int>(range)];
}

template <class T>
T lowest_in(Range range) {
  if (range == Range::non_negative) return 0;
  return range == Range::finite ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::min();
}

/// For host memory.
template <class T>
void require_range(std::string_view name, MatrixView<T> view, Range range) {
  using Limits = std::numeric_limits<std::remove_const_t<T>>;
  const auto lowest = lowest_in<std::remove_const_t<T>>(range);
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
    throw InvalidArgument(fmt::format("{} must be {}, but holds {} at ({}, {})", name,
                                      describe(range), values[j], i + j / view.cols,
                                      j % view.cols));
  }
}

/// For a back end's memory. On a GPU the error comes with the context's next wait, so `name` must
/// be a literal.
template <class T>
void require_range(Backend& backend, std::string_view name, MatrixView<const T> view, Range range) {
  if (backend.is_host()) return require_range(name, view, range);
  backend.apply(view.rows, view.cols,
                FlagOutside<T>{view, lowest_in<T>(range), std::numeric_limits<T>::max(),
                               backend.alarms.flag(name, describe(range))});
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
  require_on_host(name, starts.data(), std::ssize(starts));
  require_on_host(name, pattern.columns.data(), std::ssize(pattern.columns));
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

inline void check_chol(Backend& backend, ConstView chol, Index size) {
  require_shape(backend, "chol", chol, size, size);
  require_range(backend, "the diagonal of chol", ConstView(chol.data, size, 1, chol.stride + 1),
                Range::positive);
}

struct RbfShape {
  Index rows;
  Index inducing;
  Index dims;
};

template <class T>
RbfShape check_rbf(Backend& backend, std::string_view mean_name, const Latents<const T>& latents,
                   const Rbf<const T>& kernel) {
  const RbfShape shape{latents.mean.rows, kernel.inducing.rows, kernel.inducing.cols};
  require_inducing_limits(shape.inducing, shape.dims);
  require_shape(backend, "inducing", kernel.inducing, shape.inducing, shape.dims);
  if (latents.mean.cols != shape.dims) {
    throw InvalidArgument(fmt::format("{} has {} columns, but inducing has {}", mean_name,
                                      latents.mean.cols, shape.dims));
  }
  require_shape(backend, mean_name, latents.mean, shape.rows, shape.dims);
  allow_shape(backend, "variance", latents.variance, shape.rows, shape.dims);
  require_size(backend, "lengthscale", kernel.lengthscale, shape.dims);
  const MatrixView<const T> signal_variance(kernel.signal_variance, 1, 1);
  require_shape(backend, "signal_variance", signal_variance, 1, 1);
  require_range(backend, "lengthscale", as_row(kernel.lengthscale), Range::positive);
  require_range(backend, "signal_variance", signal_variance, Range::positive);
  require_range(backend, "inducing", kernel.inducing, Range::finite);
  require_range(backend, mean_name, latents.mean, Range::finite);
  if (latents.variance.given())
    require_range(backend, "variance", latents.variance, Range::non_negative);
  return shape;
}

template <class T>
void check_rbf_gradients(const Backend& backend, const RbfShape& shape,
                         std::string_view d_mean_name, bool has_variance,
                         const Latents<T>& d_latents, const Rbf<T>& d_kernel) {
  require_shape(backend, d_mean_name, d_latents.mean, shape.rows, shape.dims);
  if (has_variance) {
    require_shape(backend, "d_latents.variance", d_latents.variance, shape.rows, shape.dims);
  } else if (d_latents.variance.given() && shape.rows > 0) {
    throw InvalidArgument("d_latents.variance must be left out when variance is");
  }
  require_shape(backend, "d_kernel.inducing", d_kernel.inducing, shape.inducing, shape.dims);
  require_size(backend, "d_kernel.lengthscale", d_kernel.lengthscale, shape.dims);
  require_shape(backend, "d_kernel.signal_variance", MatrixView<T>(d_kernel.signal_variance, 1, 1),
                1, 1);
}

}  // namespace gplvm
