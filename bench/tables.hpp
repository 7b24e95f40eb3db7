// The data and options that the workloads on whole models share.
#pragma once

#include <memory>

#include "gplvm/fit.hpp"
#include "workload.hpp"

namespace gplvm::bench {

/// Data with whatever keeps it alive.
struct OwnedData {
  Data data;
  std::shared_ptr<const void> storage;
};

/// Each column is a sinusoid of three latent coordinates, plus noise. `repeat`, if given, gets the
/// same values under other noise.
Matrix generate_data(Index n, Index d, std::uint64_t seed, Matrix* repeat = nullptr);
Matrix read_data(const std::string& path);
void hide_entries(Matrix& y, double share, std::uint64_t seed);

/// Generated rows as floats. They repeat after a while, which no step's time depends on.
OwnedData long_data(const Settings& settings);
OwnedData chosen_data(const Settings& settings);

/// `data` names a CSV or .npy table to use in place of n x d generated values. `long=1` makes
/// those quickly, for millions of rows, and gives the peers none.
Settings model_defaults(std::map<std::string, std::string> own);
FitOptions options_from(const Settings& settings);

}  // namespace gplvm::bench
