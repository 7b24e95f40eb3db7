// One chunk of rows under the RBF kernel: the building block of every RBF operation.
#pragma once

#include <algorithm>

#include "backend/backend.hpp"
#include "gplvm/ops.hpp"
#include "ops/kernel_form.hpp"
#include "ops/strands.hpp"

namespace gplvm {

template <class T>
Latents<T> row_range(const Latents<T>& latents, Index first, Index count) {
  return {latents.mean.row_range(first, count), latents.variance.row_range(first, count)};
}

template <class T>
T* offset_or_null(T* values, Index offset) {
  return values ? values + offset : nullptr;
}

/// A feature-major array: `height` values for each of `row_count` rows, padded.
template <class T = double>
class RowArray : public Scratch<T> {
 public:
  RowArray(Memory& memory, Index height, Index row_count)
      : Scratch<T>(memory, height, row_count, round_up(row_count, kRowPadding) + kSkew) {}

  MatrixView<T> padded() const {
    return {this->data, this->rows, round_up(this->cols, kRowPadding), this->stride};
  }

 private:
  static constexpr Index kSkew = 32;  // Keeps a column out of a single cache set.
};

/// The gradient of a kernel, summed in double, as one row: inducing, and then the parameters.
class KernelGradient : public Scratch<double> {
 public:
  KernelGradient(Backend& backend, Index inducing_count, Index dims)
      : KernelGradient(backend, inducing_count, dims, dims, dims + 1) {}
  KernelGradient(Backend& backend, Index inducing_count, const KernelForm& form)
      : KernelGradient(backend, inducing_count, form.inducing_width(), form.lengthscale_count(),
                       form.parameter_count()) {}

  template <class T>
  void write(Backend& backend, const Rbf<T>& out) const {
    backend.copy(inducing, out.inducing);
    backend.copy(View(lengthscale, 1, inducing.cols),
                 MatrixView<T>(out.lengthscale.data(), 1, inducing.cols));
    backend.copy(View(signal_variance, 1, 1), MatrixView<T>(out.signal_variance, 1, 1));
  }

  View inducing;
  double* lengthscale;      ///< The first parameter.
  double* signal_variance;  ///< The first term's variance.

 private:
  KernelGradient(Backend& backend, Index inducing_count, Index width, Index lengthscales,
                 Index parameters)
      : Scratch(backend, 1, inducing_count * width + parameters),
        inducing(data, inducing_count, width),
        lengthscale(inducing.row(inducing_count)),
        signal_variance(lengthscale + lengthscales) {
    backend.fill(*this, 0);
  }
};

/// Where a chunk's gradients go.
template <class T>
struct ChunkGradients {
  Latents<T> latents;
  T* weights;  ///< May be null.
  KernelGradient& kernel;
  bool started = false;               ///< Whether the rows' gradients hold something to add to.
  const T* psi0_cotangent = nullptr;  ///< Per row, for the operations that know of Psi0.
};

/// Which expectation the features serve; the value is the power of formulas/rbf.hpp.
enum class Moment { psi1 = 1, psi2 = 2 };

template <class T>
class RbfChunk {
 public:
  /// `weights` may be null, for ones.
  RbfChunk(Backend& backend, Moment moment, const Latents<const T>& latents,
           const Rbf<const T>& kernel, const T* weights = nullptr)
      : backend_(backend),
        count_(latents.mean.rows),
        dims_(latents.mean.cols),
        inducing_(kernel.inducing),
        storage_(backend, 3 * dims_ + 2, count_),
        rows_{latents.mean,
              latents.variance,
              kernel.lengthscale.data(),
              kernel.signal_variance,
              static_cast<T>(moment),
              storage_.row_range(0, dims_),
              storage_.row_range(dims_, dims_),
              storage_.row_range(2 * dims_, dims_),
              storage_.row(3 * dims_),
              storage_.row(3 * dims_ + 1)} {
    backend.apply(dims_, storage_.padded().cols, RbfPrecisions<T>{{}, rows_});
    backend.apply(1, storage_.padded().cols, RbfAmplitudes<T>{{}, rows_, weights});
  }

  FeatureInputs<T> feature_inputs() const {
    return {count_, rows_.center, rows_.precision, rows_.amplitude, rows_.weight, inducing_};
  }

  MatrixView<const T> rate() const { return rows_.rate; }

  PairInputs<T> pair_inputs(MatrixView<const T> features, T offset) const {
    return {count_, features, rows_.rate, rows_.weight, inducing_, offset};
  }

  void features(MatrixView<T> out, Layout layout = Layout::feature_major) const {
    backend_.run(Features<T>{feature_inputs(), layout, out});
  }

  /// Takes the cotangents of the features and, for Psi2, of the rates, both without the weights.
  void backward(const FeatureCotangents<T>& from, ChunkGradients<T>& out,
                MatrixView<const T> d_rate = {}) const {
    const RowArray<T> storage(backend_, 2 * dims_ + 1, count_);
    const FeatureMoments<T> moments{storage.row(2 * dims_), storage.row_range(0, dims_),
                                    storage.row_range(dims_, dims_)};
    backend_.run(FeaturesVjp<T>{feature_inputs(), from, moments, out.kernel.inducing});
    backend_.apply(dims_, count_,
                   RbfChainRule<T>{{}, rows_, moments, d_rate, out.kernel.lengthscale});
    backend_.apply(
        dims_, count_,
        RbfRowGradients<T>{{},
                           moments,
                           out.started,
                           out.latents.mean,
                           rows_.variance.given() ? out.latents.variance : MatrixView<T>()});
    backend_.apply(
        1, count_,
        RbfAmplitudeChainRule<T>{
            {}, rows_, moments.zeroth, out.started, out.weights, out.kernel.signal_variance});
    out.started = true;
  }

  /// The same through the pair sums. `d_features`, if given, is what they get from elsewhere.
  void backward_through_pairs(MatrixView<const T> features, T offset,
                              MatrixView<const T> pair_cotangent, MatrixView<const T> d_features,
                              ChunkGradients<T>& out, View sums = {}) const {
    const RowArray<T> d_log_features(backend_, inducing_.rows, count_);
    const RowArray<T> d_rate(backend_, dims_, count_);
    backend_.run(PairSumsVjp<T>{pair_inputs(features, offset), pair_cotangent, d_log_features,
                                d_rate, out.kernel.inducing, sums});
    backward({Layout::feature_major, features, d_features, d_log_features}, out, d_rate);
  }

 private:
  Backend& backend_;
  Index count_;
  Index dims_;
  MatrixView<const T> inducing_;
  RowArray<T> storage_;
  RbfRows<T> rows_;
};

}  // namespace gplvm
