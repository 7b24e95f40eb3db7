#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "gplvm/context.hpp"

namespace gplvm::cli {

/// What one operation gave on fixed inputs.
struct Probe {
  std::string name;
  double tolerance = 0;  ///< On each output's error in norm, relative to that output's norm.
  std::vector<std::vector<double>> outputs;
};

/// Runs every public operation, at each precision, and the collapsed bound.
std::vector<Probe> run_probes(Context& context);

/// Prints a line per probe, and returns whether all agree. A value that is not finite never agrees.
bool report_agreement(std::FILE* out, const std::vector<Probe>& actual,
                      const std::vector<Probe>& expected);

}  // namespace gplvm::cli
