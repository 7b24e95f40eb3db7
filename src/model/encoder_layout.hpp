#pragma once

#include "formulas/packed.hpp"

namespace gplvm {

template <class T>
struct EncoderWeights {
  MatrixView<T> from_values;    ///< D x (width + Q): to the first layer, and straight to the means.
  MatrixView<T> from_presence;  ///< D x width, from 1 for an entry and 0 for a hole; or no rows.
  MatrixView<T> hidden;         ///< width x width
  MatrixView<T> output;         ///< outputs x width
  T* first_bias;
  T* second_bias;
  T* output_bias;
};

/// Where an encoder's weights sit in one vector. Without an encoder the width is zero.
struct EncoderLayout {
  Index columns = 0;
  Index width = 0;
  Index dims = 0;
  bool reads_holes = false;

  Index outputs() const { return dims + packed_size(dims); }
  Index presence_rows() const { return reads_holes ? columns : 0; }
  Index size() const {
    if (width == 0) return 0;
    return columns * (width + dims) + (presence_rows() + width + 2) * width +
           outputs() * (width + 1);
  }

  template <class T>
  EncoderWeights<T> split(T* flat) const {
    const auto take = [&](Index rows, Index cols) {
      flat += rows * cols;
      return MatrixView<T>(flat - rows * cols, rows, cols);
    };
    return {take(columns, width + dims), take(presence_rows(), width), take(width, width),
            take(outputs(), width),      take(1, width).data,          take(1, width).data,
            take(1, outputs()).data};
  }
};

}  // namespace gplvm
