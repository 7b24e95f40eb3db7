// Whole fits on data with holes, through the public interface.
#include "support/holes.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <ostream>
#include <utility>

#include "gplvm/fit.hpp"
#include "gplvm/predict.hpp"
#include "reference/bound.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"

namespace gplvm::testing {
namespace {

struct Training {
  Method method;
  Covariance covariance;
};

std::ostream& operator<<(std::ostream& stream, const Training& training) {
  if (training.method == Method::collapsed) return stream << "collapsed";
  return stream << (training.covariance == Covariance::full ? "svi_full" : "svi_shared_basis");
}

class Holes : public ::testing::TestWithParam<Training> {
 protected:
  Holes() { use_data(24, 6, 5, 3, 9); }

  void use_data(Index rows, Index columns, Index inducing, Index steps, Index batch) {
    truth = generate_data({.rows = rows, .columns = columns}).y;
    y = with_holes(truth, 0.3);
    options.inducing = inducing;
    options.max_steps = steps;
    options.batch_size = GetParam().method == Method::svi ? batch : 0;
  }
  /// Enough data and steps to learn the function.
  void use_larger_data() {
    use_data(150, 12, 14, GetParam().method == Method::svi ? 400 : 150, 50);
  }

  Model fitted(const Data& data) const {
    Model model = fit(data, options).model;
    model.validate();
    return model;
  }

  /// The error where `y` has holes, as a share of that of the columns' observed means.
  double relative_error(const Model& model) const {
    const Matrix predicted = decode(test_context(), model, training_latents(model)).mean;
    double squares = 0, plain_squares = 0;
    for (Index d = 0; d < y.cols; ++d) {
      double sum = 0, count = 0;
      for (Index n = 0; n < y.rows; ++n) {
        if (std::isnan(y(n, d))) continue;
        sum += y(n, d);
        ++count;
      }
      for (Index n = 0; n < y.rows; ++n) {
        if (!std::isnan(y(n, d))) continue;
        squares += std::pow(predicted(n, d) - truth(n, d), 2);
        plain_squares += std::pow(sum / count - truth(n, d), 2);
      }
    }
    return std::sqrt(squares / plain_squares);
  }

  Matrix truth, y;
  FitOptions options{.latent_dim = 2,
                     .method = GetParam().method,
                     .covariance = GetParam().covariance,
                     .device = test_device()};
};

INSTANTIATE_TEST_SUITE_P(, Holes,
                         ::testing::Values(Training{Method::collapsed, Covariance::full},
                                           Training{Method::svi, Covariance::full},
                                           Training{Method::svi, Covariance::shared_basis}),
                         ::testing::PrintToStringParamName());

TEST_P(Holes, FitsRepeatAndFollowTheCpu) {
  const SparseMatrix sparse = to_sparse(y);
  for (const Data& data : {Data(y.view()), Data(sparse.view())}) {
    SCOPED_TRACE(data.values.index() == 0 ? "dense" : "sparse");
    options.device = Device::cpu();
    const double on_cpu = fitted(data).elbo;
    options.device = test_device();
    const Model model = fitted(data);
    EXPECT_EQ(fitted(data), model);
    EXPECT_NEAR(model.elbo, on_cpu, 1e-6 * std::abs(on_cpu));
    if (GetParam().covariance == Covariance::full) {
      EXPECT_NEAR(model.elbo, reference::collapsed_bound(model, y), 1e-6);
    }
  }
}

TEST_P(Holes, MaskedValuesDoNotLeak) {
  const Matrix mask = mask_of(y);
  const auto with = [&](double filler) {
    const Matrix filled = with_holes_filled(y, filler);
    return fitted({filled.view(), mask.view()});
  };
  const Model expected = with(0);
  for (const double filler : {kNan, 1e30}) EXPECT_EQ(with(filler), expected) << filler;
}

TEST_P(Holes, AnEmptyRowKeepsItsPriorBesideEmptyAndConstantColumns) {
  fill_column(y, 1, kNan);
  fill_column(y, 4, 0.1);
  empty_row(y, 7);
  options.noise_per_column = options.scale_per_column = true;
  const SparseMatrix sparse = to_sparse(y);
  // The prior is known to be best from the start, so a fit that is cut short has it too.
  for (const auto& [data, steps] :
       {std::pair(Data(y.view()), 3), {sparse.view(), is_emulated() ? 3 : 100}}) {
    options.max_steps = steps;
    const Model model = fitted(data);
    for (Index q = 0; q < options.latent_dim; ++q) {
      EXPECT_NEAR(model.latent_mean(7, q), 0, 1e-6);
      EXPECT_NEAR(model.latent_variance(7, q), 1, 1e-6);
    }
    const Gaussians table = decode(test_context(), model, training_latents(model));
    for (Index n = 0; n < y.rows; ++n) {
      EXPECT_NEAR(table.mean(n, 4), 0.1, 1e-9);
      EXPECT_EQ(table.mean(n, 1), model.offset[1]);
      EXPECT_TRUE(table.variance(n, 1) > 0 && std::isfinite(table.variance(n, 1)));
    }
  }
}

TEST_P(Holes, ImputesFarBetterThanColumnMeans) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  use_larger_data();
  const Model dense = fitted(y.view());
  EXPECT_LT(relative_error(dense), 0.3);
  EXPECT_LT(relative_error(fitted(to_sparse(y).view())), 0.3);
  // No inducing posterior beats the best one. The allowance is for a bound that is sampled.
  EXPECT_LT(dense.elbo,
            reference::collapsed_bound(dense, y) + 0.02 * static_cast<double>(y.rows * y.cols));
}

TEST_P(Holes, EachKnownVarianceFollowsItsEntry) {
  if (is_emulated()) GTEST_SKIP() << "too slow to emulate";
  use_larger_data();
  Random random(6);
  Matrix spoilt = y, weights(y.rows, y.cols);
  for (std::size_t at = 0; at < y.values.size(); ++at) {
    const bool wild = random.uniform() < 0.1;
    weights.values[at] = wild ? 1e-8 : random.uniform(0.5, 2);
    if (wild) spoilt.values[at] += 500 * random.normal();
  }
  const Model model = fitted({spoilt.view(), weights.view()});
  EXPECT_LT(relative_error(model), 0.35);
  EXPECT_LT(std::sqrt(model.noise_in_data_units()[0]), 0.15);
}

TEST(HolesFit, BadInputIsRefusedByName) {
  const Matrix y = with_holes(generate_data({.rows = 8, .columns = 3}).y, 0.3);
  const auto with = [](const Data& data, FitOptions options = {}) {
    options.device = test_device();
    return [data, options] { fit(data, options); };
  };
  EXPECT_TRUE(
      refuses(with(y.view(), {.method = Method::collapsed, .covariance = Covariance::shared_basis}),
              "covariance"));
  const Matrix negative(8, 3, -1), narrow(8, 2, 1), nothing(8, 3, kNan);
  EXPECT_TRUE(refuses(with({y.view(), negative.view()}), "weights"));
  EXPECT_TRUE(refuses(with({y.view(), narrow.view()}), "weights"));
  EXPECT_TRUE(refuses(with(nothing.view()), "data"));
  for (const PatternFault& fault : kPatternFaults) {
    SparseMatrix sparse = to_sparse(Matrix(8, 3, 1));
    fault.spoil(sparse);
    EXPECT_TRUE(refuses(with(sparse.view()), fault.blamed)) << &fault - kPatternFaults;
  }
}

Index peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return Index{usage.ru_maxrss} * 1024;
}

Index resident_bytes() {
  Index mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST(HolesFit, WideSparseDataTakeUnderAGigabyte) {
  if (test_device().kind != Device::Kind::cpu) GTEST_SKIP() << "only host memory is measured";
  // One packed covariance per column would take 1.6 GB.
  constexpr Index kColumns = 10'000, kGap = 200;
  Random random(8);
  SparseMatrix wide{.cols = kColumns};
  for (Index n = 0; n < 400; ++n) {
    for (Index first = 0; first < kColumns; first += kGap) {
      wide.columns.push_back(
          static_cast<std::int32_t>(first + static_cast<Index>(random.uniform(0, kGap))));
      wide.values.push_back(random.normal());
    }
    wide.row_starts.push_back(std::ssize(wide.values));
  }
  // The peak cannot be reset, so an earlier test may have set a higher one.
  const Index allowed = std::max(peak_bytes(), resident_bytes() + 1'000'000'000);
  const Model model =
      fit(wide.view(), {.latent_dim = 5, .inducing = 200, .max_steps = 3, .device = Device::cpu()})
          .model;
  EXPECT_NO_THROW(model.validate());
  EXPECT_LE(peak_bytes(), allowed);
}

}  // namespace
}  // namespace gplvm::testing
