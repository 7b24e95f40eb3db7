#pragma once

#include "gplvm/context.hpp"

namespace gplvm {

/// Multiply-adds per second.
struct Peak {
  double float64;  ///< The better of a loop that stays in registers and a large matrix product.
  double float32;  ///< That loop alone, so without tensor cores.
};

/// Keeps the device busy for about a second.
GPLVM_API Peak measure_peak(Context& context);

}  // namespace gplvm
