// What the CUDA back end's files share: where work goes, and their entry points.
#pragma once

#include <cuda_runtime.h>

#include <string>

#include "backend/backend.hpp"
#include "gplvm/error.hpp"

namespace gplvm::cuda {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report this error as its own.
  throw DeviceError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

struct Queue {
  Memory& memory;
  cudaStream_t stream;
  Index multiprocessors;

  /// For workspace arrays: the gaps between rows are cleared too.
  template <class T>
  void zero(MatrixView<T> array) const {
    check(cudaMemsetAsync(array.data, 0, array.rows * array.stride * sizeof(T), stream),
          "clearing workspace");
  }
};

template <class Catalogue>
void apply_formula(const Queue& queue, Index rows, Index cols, const Catalogue& entry);

template <class T>
void run_kernel(const Queue& queue, const Features<T>& call);
template <class T>
void run_kernel(const Queue& queue, const FeaturesVjp<T>& call);
template <class T>
void run_kernel(const Queue& queue, const PairSums<T>& call);
template <class T>
void run_kernel(const Queue& queue, const PairSumsVjp<T>& call);
void run_kernel(const Queue& queue, const SparseToColumns& call);
void run_kernel(const Queue& queue, const SparseToRows& call);
void run_kernel(const Queue& queue, const SparseToEntries& call);

}  // namespace gplvm::cuda
