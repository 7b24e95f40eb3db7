#pragma once

#include <tuple>
#include <variant>

#include "formulas/kernel_factors.hpp"
#include "formulas/profiles/gaussian.hpp"
#include "formulas/profiles/matern.hpp"
#include "formulas/profiles/rational_quadratic.hpp"
#include "formulas/windows.hpp"

namespace gplvm {

/// The stationary kernels. A periodic factor takes the first.
using Profiles = std::tuple<GaussianProfile, Matern12Profile, Matern32Profile, Matern52Profile,
                            RationalQuadraticProfile>;

struct KernelFormulas {
  template <class... Profile>
  static auto with_profiles(std::tuple<Profile...>) -> std::variant<
      // kernel_factors.hpp
      ScaleInputs, WrapInputs, ScaleChainRule, AngleChainRule, SquaredDistances,
      DistancesFromProducts, ApplyProfile<Profile>..., FactorSlopes, FactorCurvature, ScaledProduct,
      SumProducts,
      // windows.hpp
      WindowVariances, WindowChainRule, GaussianSlopes, WindowCovariance, WindowCovarianceVjp>;

  using List = decltype(with_profiles(Profiles()));
  List chosen;
};

inline KernelFormulas catalogued(const KernelFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
