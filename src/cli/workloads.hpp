// What gplvm bench times.
#pragma once

#include <span>
#include <string_view>

#include "gplvm/context.hpp"

namespace gplvm::cli {

struct BenchShape {
  Index rows;
  Index columns;
  Index inducing;
  Index latent_dim;
  Index batch_size;
  bool single;  ///< float32
};

struct Timing {
  double seconds;
  Index rows;            ///< Taken in that time.
  double multiply_adds;  ///< That the mathematics needs; see docs/cli.md.
};

struct Workload {
  std::string_view name;
  bool has_float32;
  /// Runs for about `seconds`, and gives the time of one call or step.
  Timing (*time)(Context& context, int threads, const BenchShape& shape, double seconds);
};

std::span<const Workload> workloads();

}  // namespace gplvm::cli
