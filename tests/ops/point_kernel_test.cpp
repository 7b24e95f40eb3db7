#include "ops/point_kernel.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <optional>
#include <utility>

#include "formulas/profiles/rational_quadratic.hpp"
#include "reference/kernel.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"
#include "support/random.hpp"

namespace gplvm::testing {
namespace {

using reference::extrapolated_slope;
using reference::Real;

constexpr Index kDims = 4;

/// Inducing rows, parameters and points in one vector, as the library's gradients are.
struct Case {
  Case(const std::string& text, Index inducing_count, Index row_count, double shift = 0)
      : form(text == "windows" ? "rbf" : text, kDims, text == "windows"),
        size(inducing_count),
        rows(row_count),
        first_point(size * form.inducing_width() + form.parameter_count()) {
    const auto add = [&](Index count, double low, double high) {
      while (count-- > 0) flat.push_back(random.uniform(low, high));
    };
    add(size * form.inducing_width(), shift - 1, shift + 1);
    add(form.parameter_count(), 0.8, 2);
    add(rows * kDims, shift - 1, shift + 1);
    on_device.emplace(to_device(backend, std::vector<double>(flat.begin(), flat.end())));
  }

  KernelView kernel() const {
    const ConstView inducing(on_device->data, size, form.inducing_width());
    return {&form, inducing, inducing.row(size)};
  }
  ConstView points() const { return {on_device->data + first_point, rows, kDims}; }
  Matrix to_host(ConstView array) const {
    const Scratch dense(backend, array.rows, array.cols);
    backend.copy(array, dense);
    return backend.to_host(dense);
  }

  const Real* inducing(Index m) const { return &flat[m * form.inducing_width()]; }
  const Real* parameters() const { return inducing(size); }
  Real* point(Index n) { return &flat[first_point + n * kDims]; }
  Real between(const Real* x, const Real* z, bool same) const {
    return reference::kernel_value(form, parameters(), x, z, same);
  }
  Real feature(Index m, Index n) {
    return form.windows()
               ? reference::window_value(kDims, parameters(), point(n), false, inducing(m))
               : between(point(n), inducing(m), false);
  }
  Real covariance(Index m, Index k) const {
    return form.windows()
               ? reference::window_value(kDims, parameters(), inducing(k), true, inducing(m))
               : between(inducing(m), inducing(k), m == k);
  }

  template <class Function>
  double slope_by(Real& value, Function function) {
    const Real start = value;
    const double slope = extrapolated_slope([&](Real step) {
      value = start + step;
      return function();
    });
    value = start;
    return slope;
  }

  Backend& backend = test_context().backend();
  Random random{3};
  KernelForm form;
  Index size;
  Index rows;
  Index first_point;
  std::vector<Real> flat;
  std::optional<Buffer<>> on_device;
};

#define EXPECT_CLOSE(actual, expected, tolerance)    \
  EXPECT_NEAR(actual, static_cast<double>(expected), \
              (tolerance) * (1 + std::abs(static_cast<double>(expected))))

class PointKernels : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(
    Forms, PointKernels,
    ::testing::Values("rbf", "windows", "rbf(2-3)", "linear", "bias", "white", "matern12",
                      "matern32", "matern52", "rq", "periodic",
                      "rbf(1-3) * periodic(4) + linear + bias + white",
                      "white * linear(1,3) * rq(2) + periodic(1,3-4) * rq(1,4) * matern52",
                      "linear(1-2) * linear(2-4) * matern32(2) * linear(2)"));

TEST_P(PointKernels, ValuesAreThoseOfTheReference) {
  Case c(GetParam(), 19, 141);
  const PointChunk chunk(c.backend, c.kernel(), c.points());
  const Matrix features = c.to_host(chunk.features());
  const std::vector<double> diagonal = c.backend.to_host(chunk.diagonal(), c.rows);
  const Scratch out(c.backend, c.size, c.size);
  inducing_covariance(c.backend, c.kernel(), out);
  const Matrix covariance = c.to_host(out);
  for (Index n = 0; n < c.rows; ++n) {
    EXPECT_CLOSE(diagonal[n], c.between(c.point(n), c.point(n), true), 1e-14);
    for (Index m = 0; m < c.size; ++m) EXPECT_CLOSE(features(m, n), c.feature(m, n), 2e-14);
  }
  for (Index m = 0; m < c.size; ++m) {
    for (Index k = 0; k < c.size; ++k) EXPECT_CLOSE(covariance(m, k), c.covariance(m, k), 2e-14);
  }
}

TEST_P(PointKernels, ChunkGradientsMatchDifferences) {
  Case c(GetParam(), 5, 7);
  const Matrix weights = c.random.normal(c.size + 1, c.rows);
  const PointChunk chunk(c.backend, c.kernel(), c.points());
  const RowArray cotangent(c.backend, c.size + 1, c.rows);
  c.backend.copy(to_device(c.backend, weights.view()), cotangent);
  const ConstView d_features = cotangent.row_range(0, c.size);
  const Scratch d_points(c.backend, c.rows, kDims);
  KernelGradient d_kernel(c.backend, c.size, c.form);
  c.backend.fill(d_points, std::numeric_limits<double>::quiet_NaN());
  chunk.backward(d_features, nullptr, d_points, false, d_kernel);
  chunk.backward(d_features, cotangent.row(c.size), d_points, true, d_kernel);
  chunk.backward(d_features, cotangent.row(c.size), {}, false, d_kernel);
  std::vector<double> gradient = c.to_host(d_kernel).values;
  for (const double value : c.to_host(d_points).values) gradient.push_back(value);

  ASSERT_EQ(gradient.size(), c.flat.size());
  for (Index i = 0; i < std::ssize(gradient); ++i) {
    const int calls = i < c.first_point ? 3 : 2;
    const auto total = [&] {
      Real sum = 0;
      for (Index n = 0; n < c.rows; ++n) {
        sum += (calls - 1) * weights(c.size, n) * c.between(c.point(n), c.point(n), true);
        for (Index m = 0; m < c.size; ++m) sum += calls * weights(m, n) * c.feature(m, n);
      }
      return sum;
    };
    EXPECT_CLOSE(gradient[i], c.slope_by(c.flat[i], total), 1e-10) << "value " << i;
  }
}

TEST_P(PointKernels, CovarianceGradientsMatchDifferences) {
  Case c(GetParam(), 6, 1);
  const Matrix weights = c.random.normal(c.size, c.size);
  KernelGradient d_kernel(c.backend, c.size, c.form);
  inducing_covariance_vjp(c.backend, c.kernel(), to_device(c.backend, weights.view()), d_kernel);
  const std::vector<double> gradient = c.to_host(d_kernel).values;
  const auto total = [&] {
    Real sum = 0;
    for (Index m = 0; m < c.size; ++m) {
      for (Index k = 0; k < c.size; ++k) sum += weights(m, k) * c.covariance(m, k);
    }
    return sum;
  };
  for (Index i = 0; i < c.first_point; ++i) {
    EXPECT_CLOSE(gradient[i], c.slope_by(c.flat[i], total), 1e-10) << "value " << i;
  }
}

TEST_P(PointKernels, SlopesAndTheirVariancesMatchDifferences) {
  Case c(GetParam(), 5, 7);
  const PointChunk chunk(c.backend, c.kernel(), c.points());
  const RowArray out(c.backend, c.size + 1, c.rows);
  for (Index q = 0; q < kDims; ++q) {
    chunk.slopes(q, out.row_range(0, c.size));
    chunk.slope_variance(q, out.row(c.size));
    const Matrix found = c.to_host(out);
    for (Index n = 0; n < c.rows; ++n) {
      Real* x = c.point(n);
      for (Index m = 0; m < c.size; ++m) {
        EXPECT_CLOSE(found(m, n), c.slope_by(x[q], [&] { return c.feature(m, n); }), 1e-10);
      }
      // The variance of (f(x + h) - f(x - h)) / 2 h. Matern 3/2's is off by a term in h.
      constexpr Real kStep = 1e-6;
      std::vector<Real> above(x, x + kDims), below = above;
      above[q] += kStep;
      below[q] -= kStep;
      const Real variance = (c.between(above.data(), above.data(), false) +
                             c.between(below.data(), below.data(), false) -
                             2 * c.between(above.data(), below.data(), false)) /
                            (4 * kStep * kStep);
      const Real stand_in = 3 * c.parameters()[kDims] / std::pow(c.parameters()[q], 2);
      EXPECT_CLOSE(found(c.size, n), GetParam() == "matern12" ? stand_in : variance, 1e-5);
    }
  }
}

TEST(PointKernel, InputsFarFromZeroCostNoDigits) {
  Case c("matern52 * periodic(2)", 5, 7, 1e9);
  const Matrix features = c.to_host(PointChunk(c.backend, c.kernel(), c.points()).features());
  for (Index m = 0; m < c.size; ++m) {
    for (Index n = 0; n < c.rows; ++n) EXPECT_CLOSE(features(m, n), c.feature(m, n), 2e-14);
  }
}

TEST(PointKernel, WideInputsFarFromZeroGiveTheReferenceValues) {
  constexpr Index kWidth = 70;
  Backend& backend = test_context().backend();
  Matrix x = Random(1).normal(9, kWidth);
  for (double& value : x.values) value += 1e6;
  std::copy_n(&x(3, 0), kWidth, &x(8, 0));
  const std::vector<Real> exact(x.values.begin(), x.values.end());
  const std::vector<Real> parameters(kWidth + 1, 7);
  const Buffer<> placed = to_device(backend, std::as_const(x).view());
  const Buffer<> placed_parameters = to_device(backend, std::vector<double>(kWidth + 1, 7));
  const Buffer<> out(backend, x.rows, x.rows);
  for (const char* text : {"rbf", "matern32", "matern12"}) {
    const KernelForm form(text, kWidth);
    inducing_covariance(backend, {&form, placed, placed_parameters.data}, out);
    const Matrix found = backend.to_host(out);
    for (Index i = 0; i < found.view().size(); ++i) {
      EXPECT_CLOSE(found.values[i],
                   reference::kernel_value(form, parameters.data(), &exact[i / 9 * kWidth],
                                           &exact[i % 9 * kWidth], false),
                   2e-14);
    }
  }
}

TEST(PointKernel, TheRationalQuadraticTendsToTheRbf) {
  for (const double squared : {1e-9, 0.3, 20.0}) {
    EXPECT_NEAR(RationalQuadraticProfile::at(squared, 1e18).value, std::exp(-squared / 2), 1e-15);
  }
}

TEST(KernelForm, PlacesEachParameter) {
  const KernelForm form(" rq(1, 3-4)*periodic(2-3) + bias + linear * white ", 4);
  EXPECT_EQ(form.lengthscale_count(), 9);
  EXPECT_EQ(form.term_count(), 3);
  EXPECT_EQ(form.parameter_count(), 15);
  const KernelFactor& periodic = form.terms()[0].factors[1];
  EXPECT_EQ(periodic.first_lengthscale, 3);
  EXPECT_EQ(periodic.first_shape, 13);
  EXPECT_EQ(form.terms()[0].factors[0].place_of(1), -1);
  EXPECT_EQ(form.terms()[0].factors[0].place_of(3), 2);
  EXPECT_TRUE(form.terms()[1].factors.empty());
  EXPECT_TRUE(form.terms()[2].white);
  EXPECT_TRUE(KernelForm("rbf(1,2-3)", 3).is_plain_rbf());
  EXPECT_FALSE(KernelForm("rbf(1,3)", 3).is_plain_rbf());
  EXPECT_FALSE(KernelForm("rbf", 3, true).is_plain_rbf());
}

TEST(KernelForm, RefusesWhatItCannotRead) {
  for (const char* text : {"", "rbf +", "rbf linear", "gauss", "rbf(0)", "rbf(4)", "rbf(2,2)",
                           "rbf(3-1)", "rbf(1", "rbf()", "bias(1)", "rbf(99999999999999999999)"}) {
    EXPECT_TRUE(refuses([&] { KernelForm(text, 3); }, "kernel")) << text;
  }
  EXPECT_TRUE(refuses([] { KernelForm("matern32", 3, true); }, "windows"));
}

TEST(Kernel, HasValidDefaultsAndARelevancePerDimension) {
  const std::vector<double> lengths{2, 4, 5};
  Kernel kernel = Kernel::with_defaults("rbf + bias + white", lengths);
  EXPECT_EQ(kernel.relevance(3), (std::vector{0.5, 0.25, 0.2}));
  kernel = Kernel::with_defaults("rq(1) * periodic(3) + linear(1)", lengths);
  EXPECT_EQ(kernel.lengthscale, (std::vector<double>{2, 1, 2}));
  EXPECT_EQ(kernel.shape, (std::vector{1, 10 * std::numbers::pi}));
  EXPECT_DOUBLE_EQ(kernel.relevance(3)[0], 0.5);
  EXPECT_EQ(kernel.relevance(3)[1], 0);
  kernel.variance[1] = 0;
  EXPECT_TRUE(refuses([&] { kernel.validate(3); }, ""));
}

}  // namespace
}  // namespace gplvm::testing
