// The arguments of the fused kernels that each back end writes by hand.
//
// Per-row arrays are "feature-major": the row index n is the contiguous one, and they can be read
// up to the next multiple of kRowPadding. Results for one row ignore its weight; sums over rows
// use it, and are kept in double whatever T is.
#pragma once

#include <variant>

#include "formulas/common.hpp"
#include "formulas/rbf.hpp"

namespace gplvm {

inline constexpr Index kRowPadding = 128;

/// feature_mn = amplitude_n exp(-1/2 sum_q precision_qn (center_qn - z_mq)^2)
template <class T>
struct FeatureInputs {
  Index rows;
  MatrixView<const T> center;
  MatrixView<const T> precision;
  const T* amplitude;
  const T* weight;
  MatrixView<const T> inducing;
};

enum class Layout {
  feature_major,  ///< M x padded rows. The padding is written, and ignored when read.
  row_major,      ///< rows x M, as callers hold it.
};

template <class T>
struct Features {
  FeatureInputs<T> in;
  Layout layout;
  MatrixView<T> out;
};

/// The gradient of each feature's logarithm is feature * cotangent + log_cotangent. In the
/// feature-major layout either part may be left out; the row-major one has only the first.
template <class T>
struct FeatureCotangents {
  Layout layout;
  MatrixView<const T> features;
  MatrixView<const T> cotangent;
  MatrixView<const T> log_cotangent;
};

/// Replaces the moments and adds to d_inducing.
template <class T>
struct FeaturesVjp {
  FeatureInputs<T> in;
  FeatureCotangents<T> from;
  FeatureMoments<T> moments;
  View d_inducing;
};

/// term_nmk = feature_mn feature_kn (exp(-sum_q rate_qn (z_mq - z_kq)^2) - offset), never stored.
template <class T>
struct PairInputs {
  Index rows;
  MatrixView<const T> features;
  MatrixView<const T> rate;
  const T* weight;
  MatrixView<const T> inducing;
  T offset;  ///< 0, or 1 for a true expm1, which only double provides.
};

/// Adds sum_n weight_n term_nmk to the lower triangle of sums.
template <class T>
struct PairSums {
  PairInputs<T> in;
  View sums;
};

/// The gradient of 1/2 sum_mk cotangent_mk sums_mk over the whole square, for a symmetric
/// cotangent. Replaces d_log_features and d_rate, and adds to d_inducing.
template <class T>
struct PairSumsVjp {
  PairInputs<T> in;
  MatrixView<const T> cotangent;
  MatrixView<T> d_log_features;
  MatrixView<T> d_rate;
  View d_inducing;
  View sums;  ///< If given, also gets what PairSums would add, where possible from the same pass.
};

using FeatureKernel =
    std::variant<Features<float>, Features<double>, FeaturesVjp<float>, FeaturesVjp<double>>;
using PairKernel =
    std::variant<PairSums<float>, PairSums<double>, PairSumsVjp<float>, PairSumsVjp<double>>;

}  // namespace gplvm
