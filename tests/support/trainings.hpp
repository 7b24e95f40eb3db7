// Each optimiser with each form of the bound, for what must hold for all of them.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <string>

#include "gplvm/fit.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {

struct TrainingCase {
  const char* name;
  Method method;
  double hole_share = 0;
  Covariance covariance = Covariance::automatic;
  bool noise_per_column = false;
};

inline std::ostream& operator<<(std::ostream& stream, const TrainingCase& training) {
  return stream << training.name;
}

inline constexpr TrainingCase kTrainingCases[] = {
    {"collapsed", Method::collapsed},
    {"collapsed_holes", Method::collapsed, 0.3},
    {"svi", Method::svi},
    {"svi_noises", Method::svi, 0, Covariance::automatic, true},
    {"svi_holes", Method::svi, 0.3},
    {"svi_sampled", Method::svi, 0.3, Covariance::shared_basis}};

class EveryTraining : public ::testing::TestWithParam<TrainingCase> {
 protected:
  EveryTraining() { use_rows(31); }
  ~EveryTraining() override { std::filesystem::remove(checkpoint); }

  void use_rows(Index rows) {
    y = with_holes(generate_data({.rows = rows, .columns = 6}).y, GetParam().hole_share);
  }
  /// The options of a fit that saves its checkpoint and ends at that report.
  FitOptions cancelled_at(Index report) const {
    FitOptions result = resuming();
    result.on_progress = [report](const Progress&) mutable { return --report > 0; };
    return result;
  }
  FitOptions resuming() const {
    FitOptions result = options;
    result.checkpoint = {.path = checkpoint, .resume = true};
    return result;
  }

  Matrix y;
  FitOptions options{.latent_dim = 2,
                     .inducing = 5,
                     .method = GetParam().method,
                     .covariance = GetParam().covariance,
                     .noise_per_column = GetParam().noise_per_column,
                     .batch_size = GetParam().method == Method::svi ? 12 : 0,
                     .max_steps = 8,
                     .device = test_device()};
  std::filesystem::path checkpoint =
      std::filesystem::temp_directory_path() / ("gplvm-" + std::to_string(std::random_device()()));
};

}  // namespace gplvm::testing
