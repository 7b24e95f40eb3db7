// One call of an operation from Python: it borrows the arguments through DLPack, has the caller's
// array library make the results, and runs without the GIL.
#pragma once

#include <fmt/format.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "gplvm/context.hpp"

namespace gplvm::python {

using Shape = std::vector<Index>;
using Array = nb::ndarray<nb::ro>;

/// In an expected shape.
inline constexpr Index kAny = -1;

enum class Need { required, optional };

template <class T>
constexpr const char* type_name() {
  if (std::is_integral_v<T>) return sizeof(T) == 4 ? "int32" : "int64";
  return sizeof(T) == 4 ? "float32" : "float64";
}

template <class T>
std::span<T> flat(MatrixView<T> view) {
  return {view.data, static_cast<std::size_t>(view.size())};
}

class Call {
 public:
  /// `exchange` is one of gplvm/_exchange.py's, and `arguments` maps names to values.
  Call(nb::handle exchange, nb::dict arguments, bool wait)
      : context(nb::cast<Context&>(exchange.attr("context"))),
        exchange_(exchange),
        arguments_(std::move(arguments)),
        on_gpu_(context.device().kind == Device::Kind::cuda),
        arrays_on_gpu_(nb::cast<bool>(exchange.attr("on_gpu"))),
        wait_(wait) {}

  bool has(const char* name) const { return !arguments_.get(name, nb::none()).is_none(); }

  bool is_float32(const char* name) const {
    const nb::object value = arguments_[name];
    return !is_plain(value) && borrow(name, value).dtype() == nb::dtype<float>();
  }

  std::size_t dimensions(const char* name) const {
    const nb::object value = arguments_[name];
    return borrow(name, is_plain(value) ? to_numpy(name, value, "float64") : value).ndim();
  }

  Index count(const char* name) const {
    Index value = 0;
    if (nb::try_cast(arguments_[name], value) && value > 0) return value;
    throw InvalidArgument(fmt::format("{} must be a positive whole number", name));
  }

  /// An array of one dimension comes as a row, and further dimensions are joined to the second. An
  /// expected shape of no dimensions also takes an array of one value.
  template <class T>
  MatrixView<const T> input(const char* name, const Shape& expected, Need need = Need::required) {
    if (need == Need::optional && !has(name)) return {};
    nb::object value = arguments_[name];
    const bool plain = is_plain(value);
    if (plain) value = to_numpy(name, value, type_name<T>());
    Array array = borrow(name, value);
    if (array.dtype() != nb::dtype<T>()) {
      refuse_type(fmt::format("{} must be {} in this call", name, type_name<T>()));
    }
    const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
    require_shape(name, shape, expected);
    if (!plain) require_device(name, array);

    const bool uploaded = on_gpu_ && (plain || !arrays_on_gpu_);
    if (!is_row_major<T>(array, uploaded)) {
      array = borrow(name, exchange_.attr("contiguous")(name, value));
    }
    MatrixView<T> view = view_of<T>(array, shape);
    inputs_.push_back({name, shape, array});
    if (uploaded) {
      const T* host = std::exchange(view.data, stage(view));
      context.copy_to_device(view.data, host, flat(view).size_bytes());
    }
    return view;
  }

  /// The next member of the returned tuple.
  template <class T>
  MatrixView<T> output(const Shape& shape) {
    const nb::object result = exchange_.attr("empty")(shape, type_name<T>());
    results_.append(result);
    MatrixView<T> view = view_of<T>(borrow("a result", result), shape);
    if (on_gpu_ && !arrays_on_gpu_) {
      T* host = std::exchange(view.data, stage(view));
      downloads_.push_back({host, view.data, flat(view).size_bytes()});
    }
    return view;
  }

  /// An output with an input's shape, or None for an input that was left out.
  template <class T>
  MatrixView<T> gradient(std::string_view name) {
    const auto found = std::ranges::find(inputs_, name, &Input::name);
    if (found != inputs_.end()) return output<T>(found->shape);
    results_.append(nb::none());
    return {};
  }

  template <class Work>
  nb::tuple run(const Work& work) {
    {
      const nb::gil_scoped_release release;
      work();
      for (const Download& copy : downloads_) context.copy_to_host(copy.to, copy.from, copy.bytes);
      if (wait_) context.synchronize();
    }
    return nb::tuple(results_);
  }

  Context& context;

 private:
  struct Input {
    std::string_view name;
    Shape shape;
    Array owner;
  };
  struct Download {
    void* to;
    const void* from;
    std::size_t bytes;
  };

  [[noreturn]] static void refuse_type(const std::string& message) {
    throw nb::type_error(message.c_str());
  }

  static bool is_plain(nb::handle value) {
    PyObject* object = value.ptr();
    return PyFloat_Check(object) || PyLong_Check(object) || PyList_Check(object) ||
           PyTuple_Check(object);
  }

  static nb::object to_numpy(const char* name, nb::handle value, const char* type) {
    try {
      return nb::module_::import_("numpy").attr("asarray")(value, type);
    } catch (nb::python_error& error) {
      nb::raise_from(error, PyExc_TypeError, "%s does not form an array of %s", name, type);
    }
  }

  Array borrow(const char* name, nb::handle value) const {
    Array array;
    try {
      if (!value.is_none() && nb::try_cast(exchange_.attr("export")(value), array, false) &&
          (array.data() != nullptr || array.size() == 0)) {
        return array;
      }
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      nb::raise_from(error, PyExc_TypeError, "%s cannot be shared through DLPack", name);
    }
    refuse_type(fmt::format("{} must be an array of numbers that supports DLPack; this {} is not",
                            name, nb::inst_name(value).c_str()));
  }

  static void require_shape(const char* name, const Shape& shape, const Shape& expected) {
    const auto agree = [](Index size, Index wanted) { return wanted == kAny || size == wanted; };
    if (std::ranges::equal(shape, expected, agree) || (expected.empty() && shape == Shape{1}))
      return;
    const auto text = [](const Shape& sizes) {
      std::vector<std::string> words;
      for (const Index size : sizes) words.push_back(size == kAny ? "any" : std::to_string(size));
      return fmt::format("({}{})", fmt::join(words, ", "), sizes.size() == 1 ? "," : "");
    };
    throw InvalidArgument(
        fmt::format("{} must have shape {}, not {}", name, text(expected), text(shape)));
  }

  void require_device(const char* name, const Array& array) const {
    const int kind = array.device_type();
    const std::string place =
        kind == nb::device::cpu::value || kind == nb::device::cuda_host::value ? "cpu"
        : kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value
            ? Device::cuda(array.device_id()).name()
            : fmt::format("a DLPack device of type {}", kind);
    const std::string wanted = arrays_on_gpu_ ? context.device().name() : "cpu";
    if (place != wanted) {
      throw InvalidArgument(fmt::format("{} is on {}, but must be on {}", name, place, wanted));
    }
  }

  /// The rows of a matrix may have gaps between them, unless it is to be copied whole.
  template <class T>
  static bool is_row_major(const Array& array, bool whole) {
    Index step = 1;
    for (std::size_t axis = array.ndim(); axis-- > 0 && array.size() > 0;) {
      const bool gaps_allowed = axis == 0 && array.ndim() > 1 && !whole;
      const Index stride = array.stride(axis);
      if (array.shape(axis) > 1 && (gaps_allowed ? stride < step : stride != step)) return false;
      step *= array.shape_ptr()[axis];
    }
    return reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0;
  }

  template <class T>
  static MatrixView<T> view_of(const Array& array, const Shape& shape) {
    const bool matrix = shape.size() > 1;
    MatrixView<T> view(static_cast<T*>(const_cast<void*>(array.data())), matrix ? shape[0] : 1, 1);
    for (std::size_t axis = matrix ? 1 : 0; axis < shape.size(); ++axis) view.cols *= shape[axis];
    view.stride = view.rows > 1 && view.cols > 0 ? array.stride(0) : view.cols;
    return view;
  }

  template <class T>
  T* stage(MatrixView<T> view) {
    return static_cast<T*>(staged_.emplace_back(context.allocate(flat(view).size_bytes())).get());
  }

  nb::handle exchange_;
  nb::dict arguments_;
  bool on_gpu_;
  bool arrays_on_gpu_;
  bool wait_;
  std::vector<Input> inputs_;
  std::vector<std::shared_ptr<void>> staged_;
  std::vector<Download> downloads_;
  nb::list results_;
};

}  // namespace gplvm::python
