// Host arrays and kernels between Python and the library.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gplvm/by_name.hpp"
#include "gplvm/kernel.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::python {

template <class T, std::size_t kDimensions>
using HostArray = nb::ndarray<const T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;
using HostMatrix = HostArray<double, 2>;
using NumpyArray = nb::ndarray<nb::numpy, double>;

template <class T>
MatrixView<const T> view_of(const HostArray<T, 2>& array) {
  return {array.data(), array.shape_ptr()[0], array.shape_ptr()[1]};
}

inline MatrixView<const double> view_of(const std::optional<HostMatrix>& array) {
  return array ? view_of(*array) : MatrixView<const double>();
}

template <class T>
std::span<const T> span_of(const HostArray<T, 1>& array) {
  return {array.data(), array.size()};
}

inline NumpyArray to_numpy(ModelArray array) {
  auto* values = new std::vector<double>(std::move(array.values));
  const nb::capsule owner(values,
                          [](void* own) noexcept { delete static_cast<decltype(values)>(own); });
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  return {values->data(), shape.size(), shape.data(), owner};
}

/// A view, with the arrays that it points into.
template <class View>
struct Borrowed {
  View view;
  std::vector<nb::ndarray<nb::ro>> arrays;

  template <class... Arrays>
  explicit Borrowed(const View& of_arrays, const Arrays&... owners)
      : view(of_arrays), arrays{nb::ndarray<nb::ro>(owners)...} {}
};
using BorrowedData = Borrowed<Data>;
using BorrowedLatents = Borrowed<RowLatents>;

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

inline std::pair<NumpyArray, NumpyArray> to_numpy(Gaussians result) {
  const std::vector<Index> shape{result.mean.rows, result.mean.cols};
  return {to_numpy({shape, std::move(result.mean.values)}),
          to_numpy({shape, std::move(result.variance.values)})};
}

inline NumpyArray to_numpy(Matrix matrix) {
  return to_numpy(ModelArray{{matrix.rows, matrix.cols}, std::move(matrix.values)});
}

inline NumpyArray to_numpy(const std::vector<double>& values) {
  return to_numpy(ModelArray{{std::ssize(values)}, values});
}

inline std::vector<double> to_vector(nb::handle value) {
  const auto array = nb::cast<HostArray<double, 1>>(value);
  return {array.data(), array.data() + array.size()};
}

inline Matrix to_matrix(nb::handle value) {
  const auto array = nb::cast<HostMatrix>(value);
  Matrix matrix(array.shape_ptr()[0], array.shape_ptr()[1]);
  std::copy_n(array.data(), array.size(), matrix.values.data());
  return matrix;
}

inline Kernel to_kernel(nb::handle members) {
  return {nb::cast<std::string>(members["form"]), to_vector(members["lengthscale"]),
          to_vector(members["variance"]), to_vector(members["shape"])};
}

inline nb::dict to_dict(const Kernel& kernel) {
  nb::dict members;
  members["form"] = kernel.form;
  members["lengthscale"] = to_numpy(kernel.lengthscale);
  members["variance"] = to_numpy(kernel.variance);
  members["shape"] = to_numpy(kernel.shape);
  return members;
}

}  // namespace gplvm::python
