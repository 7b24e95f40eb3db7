#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "gplvm/context.hpp"
#include "support/problem.hpp"

namespace gplvm::testing {

/// One argument on the device, with a host image of its whole allocation.
template <class T>
class Argument {
 public:
  Argument(Context& context, const Array& array, Index lead, Index row_padding, T filler)
      : lead_(lead),
        layout_(nullptr, array.rows, array.cols, array.cols + row_padding),
        image_(2 * lead + array.rows * layout_.stride, filler),
        memory_(context, std::max<Index>(std::ssize(image_), 1), 1) {
    if (image_.empty()) return;
    for (Index i = 0; i < array.rows; ++i) {
      for (Index j = 0; j < array.cols; ++j) image_[at(i, j)] = static_cast<T>(array(i, j));
    }
    context.copy_to_device(memory_.data(), image_.data(), image_.size() * sizeof(T));
    layout_.data = memory_.data() + lead;
  }

  MatrixView<T> view() const { return layout_; }

  /// Reads the array back, and accepts its new values as part of the image.
  Array read() {
    const std::vector<T> now = image_.empty() ? image_ : memory_.to_host();
    auto array = Array::filled(layout_.rows, layout_.cols);
    for (Index i = 0; i < array.rows; ++i) {
      for (Index j = 0; j < array.cols; ++j) array(i, j) = image_[at(i, j)] = now[at(i, j)];
    }
    return array;
  }

  bool matches_image() const {
    return image_.empty() ||
           std::memcmp(memory_.to_host().data(), image_.data(), image_.size() * sizeof(T)) == 0;
  }

 private:
  Index at(Index i, Index j) const { return lead_ + i * layout_.stride + j; }

  Index lead_;
  MatrixView<T> layout_;
  std::vector<T> image_;
  DeviceMatrix<T> memory_;
};

}  // namespace gplvm::testing
