#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <memory>
#include <type_traits>

#include "cuda/queue.hpp"

namespace gplvm::cuda {

/// Backend's dense linear algebra on cuBLAS and cuSOLVER.
class LinearAlgebra {
 public:
  explicit LinearAlgebra(const Queue& queue);

  void multiply(const Product& product);
  void cholesky(View matrix);
  void invert_lower(ConstView factor, View inverse);
  void invert_each(View matrices, double* log_determinants);
  void eigen(View matrix, double* eigenvalues);

 private:
  Queue queue_;
  std::shared_ptr<void> blas_workspace_;
  std::shared_ptr<std::remove_pointer_t<cublasHandle_t>> blas_;
  std::shared_ptr<std::remove_pointer_t<cusolverDnHandle_t>> solver_;
};

}  // namespace gplvm::cuda
