// What every function of the C interface does: check pointers, convert arrays and stop exceptions.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "gplvm/context.hpp"
#include "gplvm/data.hpp"
#include "gplvm/gplvm.h"

struct gplvm_context : gplvm::Context {
  using Context::Context;
};

namespace gplvm::c_api {

/// Records the message of the exception that is being handled.
gplvm_status current_failure() noexcept;

template <class Work>
gplvm_status guarded(const Work& work) noexcept {
  try {
    work();
    return GPLVM_OK;
  } catch (...) {
    return current_failure();
  }
}

template <class T>
T& required(std::string_view name, T* pointer) {
  if (pointer == nullptr) throw InvalidArgument(fmt::format("{} is null", name));
  return *pointer;
}

/// Makes a handle from what make() returns.
template <class Handle, class Make>
gplvm_status create(std::string_view name, Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    required(name, handle) = nullptr;
    *handle = new Handle(make());
  });
}

/// An argument, or a member of one, as error messages call it.
struct Name {
  std::string_view argument;
  std::string_view member = {};

  [[noreturn]] void refuse(std::string_view fault) const {
    throw InvalidArgument(
        fmt::format("{}{}{} {}", argument, member.empty() ? "" : ".", member, fault));
  }
};

template <class T>
MatrixView<T> to_matrix(const Name& name, const gplvm_array& array) {
  constexpr int kType = sizeof(T) == 8   ? GPLVM_FLOAT64
                        : sizeof(T) == 4 ? GPLVM_FLOAT32
                                         : GPLVM_UINT8;
  constexpr const char* kWanted[] = {"must have the type GPLVM_FLOAT64",
                                     "must have the type GPLVM_FLOAT32",
                                     "must have the type GPLVM_UINT8"};
  const Index stride = array.stride == 0 ? array.cols : array.stride;
  Index bytes = 0;
  if (array.rows < 0 || array.cols < 0 || stride < array.cols ||
      __builtin_mul_overflow(array.rows, stride, &bytes) ||
      __builtin_mul_overflow(bytes, sizeof(T), &bytes)) {
    name.refuse(
        fmt::format("cannot be {} x {} with a stride of {}", array.rows, array.cols, stride));
  }
  if (array.data == nullptr && bytes > 0) name.refuse("has a size, but its data is null");
  if (array.data != nullptr && array.type != kType) name.refuse(kWanted[kType]);
  if (reinterpret_cast<std::uintptr_t>(array.data) % alignof(T) != 0) name.refuse("is misaligned");
  return {static_cast<T*>(array.data), array.rows, array.cols, stride};
}

template <class T>
MatrixView<T> to_matrix(std::string_view name, const gplvm_array* array) {
  return to_matrix<T>({name}, required(name, array));
}

template <class T>
std::span<T> to_vector(const Name& name, const gplvm_array& array) {
  const MatrixView<T> view = to_matrix<T>(name, array);
  if (view.rows > 1 && view.stride > 1) name.refuse("must be one row, or one column with no gaps");
  return {view.data, static_cast<std::size_t>(view.size())};
}

/// Any C++ struct of a mean and a variance.
template <template <class> class Pair, class T>
Pair<T> to_gaussians(std::string_view name, const gplvm_gaussians* given) {
  const gplvm_gaussians& both = required(name, given);
  return {to_matrix<T>({name, "mean"}, both.mean), to_matrix<T>({name, "variance"}, both.variance)};
}

SparsePattern to_pattern(const gplvm_pattern& pattern);

}  // namespace gplvm::c_api
