// A Model as the arguments of the reference's formulas.
#pragma once

#include <iterator>

#include "gplvm/model.hpp"
#include "reference/formulas.hpp"
#include "reference/table.hpp"

namespace gplvm::reference {

template <class T>
Table<T> table_of(const Matrix& matrix) {
  return cast<T>(Table<double>{matrix.rows, matrix.cols, matrix.values});
}

inline double noise_of(const Model& model, Index d) {
  return model.noise_variance[model.noise_variance.size() == 1 ? 0 : d];
}

/// The training latents, the kernel, and the factor of its matrix with the jitter.
template <class T>
Named<T> model_inputs(const Model& model) {
  Named<T> in = {{"mean", table_of<T>(model.latent_mean)},
                 {"variance", table_of<T>(model.latent_variance)},
                 {"inducing", table_of<T>(model.inducing)},
                 {"lengthscale", cast<T>(Table<double>{std::ssize(model.kernel.lengthscale), 1,
                                                       model.kernel.lengthscale})},
                 {"signal_variance", Table<T>::filled(1, 1, model.kernel.variance[0])}};
  Table<T> covariance = Expectations<T>(in).kernel(in.at("inducing"));
  for (Index m = 0; m < covariance.rows; ++m) {
    covariance(m, m) += T(model.jitter) * model.kernel.variance[0];
  }
  in["chol"] = cholesky(covariance);
  return in;
}

}  // namespace gplvm::reference
