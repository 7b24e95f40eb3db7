#include "relatives/marginal_likelihood.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "relatives/arguments.hpp"

namespace gplvm {

StandardizedOutputs::StandardizedOutputs(Backend& backend, ConstView y,
                                         const std::vector<double>& offset,
                                         const std::vector<double>& scale)
    : Buffer(backend, y.rows, y.cols) {
  Matrix values(rows, cols);
  for (Index n = 0; n < rows; ++n) {
    for (Index d = 0; d < cols; ++d) values(n, d) = (y(n, d) - offset[d]) / scale[d];
  }
  backend.from_host(data, values.values);
  for (const double unit : scale) log_jacobian -= static_cast<double>(rows) * std::log(unit);
}

void MarginalLikelihood::require_fits(const Backend& backend, Index rows, Index columns) {
  constexpr double kWorkspacePerRow = 4096;
  const auto size = static_cast<double>(rows);
  require_room(backend, size * (2 * size + 3 * static_cast<double>(columns) + kWorkspacePerRow),
               fmt::format("the exact method on {} rows", rows), kUseInducingInputs);
}

MarginalLikelihood::MarginalLikelihood(Backend& backend, ConstView outputs)
    : backend_(backend),
      outputs_(outputs),
      factor_(backend, outputs.rows),
      whitener_(backend, outputs.rows),
      weights_(backend, outputs.cols, outputs.rows) {}

double MarginalLikelihood::evaluate(const KernelView& kernel, double noise_variance) {
  const Index rows = outputs_.rows;
  const View factor = factor_.view();
  const Scratch per_row(backend_, 2, rows);
  kernel_matrix(backend_, kernel, Triangles::lower, factor);
  backend_.fill(View(per_row.data, 1, 1), noise_variance);
  backend_.apply(1, rows, AddToDiagonal{factor, 1, per_row.data});
  backend_.cholesky(factor);
  backend_.invert_lower(factor, whitener_.view());

  const Scratch whitened(backend_, rows, outputs_.cols);
  backend_.multiply({whitener(), outputs_, whitened, Write::replace, Shortcut::left_is_lower});
  backend_.multiply({transposed(whitened), whitener(), weights_});
  backend_.apply(rows, whitened.cols, RowDots{{}, whitened, whitened, per_row.row(0)});
  backend_.copy(View(factor.data, rows, 1, factor.stride + 1), View(per_row.row(1), rows, 1));

  const Matrix terms = backend_.to_host(per_row);
  const auto columns = static_cast<double>(outputs_.cols);
  double total = 0;
  for (Index n = 0; n < rows; ++n) {
    total -= terms(0, n) / 2 + columns * std::log(std::sqrt(2 * std::numbers::pi) * terms(1, n));
  }
  return total;
}

std::vector<double> MarginalLikelihood::log_gradient(const KernelView& kernel,
                                                     const std::vector<double>& parameters,
                                                     double free_noise,
                                                     KernelGradient& d_kernel) const {
  const Index parameter_count = std::ssize(parameters);
  const ConstView inputs = kernel.inducing;
  const Scratch d_noise(backend_, 1, 1);
  backend_.fill(d_noise, 0);
  const auto add = [&](ConstView from, View to) {
    backend_.apply(to.rows, to.cols, Combine{1, from, 1, to, to});
  };
  for_each_chunk(inputs.rows, block_height(backend_), [&](Index top, Index height) {
    // L^-1 is zero above row `top` in the block's columns.
    const ConstView below = whitener().row_range(top, inputs.rows - top);
    const RowArray own(backend_, height, below.rows);
    backend_.apply(height, below.rows, Transpose{below.col_range(top, height), own, false});
    const auto cotangent = [&](Index first, double factor, View out) {
      backend_.multiply({own, below.col_range(first, out.cols), out, Write::replace,
                         Shortcut::left_is_upper, -factor * static_cast<double>(outputs_.cols)});
      backend_.multiply({transposed(weights().col_range(top, height)),
                         weights().col_range(first, out.cols), out, Write::add, Shortcut::none,
                         factor});
    };

    const KernelView block = with_inducing(kernel, inputs.row_range(top, height));
    KernelGradient d_block(backend_, height, *kernel.form);
    const Scratch square(backend_, height, height);
    cotangent(top, 0.5, square);
    backend_.apply(1, height, AddTotal<double>{{}, square.data, height + 1, 1, d_noise.data});
    inducing_covariance_vjp(backend_, block, square, d_block);
    for_each_point_chunk(backend_, block, inputs.row_range(0, top),
                         [&](const PointChunk& chunk, Index first, Index count) {
                           const RowArray tile(backend_, height, count);
                           cotangent(first, 1, tile);  // It stands for its mirror image too.
                           chunk.backward(tile, nullptr, d_kernel.inducing.row_range(first, count),
                                          true, d_block);
                         });
    add(d_block.inducing, d_kernel.inducing.row_range(top, height));
    add({d_block.lengthscale, 1, parameter_count}, {d_kernel.lengthscale, 1, parameter_count});
  });
  std::vector<double> gradient = backend_.to_host(d_kernel.lengthscale, parameter_count);
  for (Index i = 0; i < parameter_count; ++i) gradient[i] *= parameters[i];
  gradient.push_back(free_noise * backend_.to_host(d_noise.data, 1)[0]);
  return gradient;
}

}  // namespace gplvm
