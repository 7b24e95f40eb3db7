#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

#include "gplvm/matrix.hpp"

namespace gplvm::testing {

/// The standard fixes the engine's output but not the distributions', so those are written here.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(engine_() >> 11);
  }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }
  Matrix normal(Index rows, Index cols) {
    Matrix result(rows, cols);
    for (double& value : result.values) value = normal();
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace gplvm::testing
