// The kernel matrix and the Psi statistics.
#include "gplvm/ops.hpp"
#include "ops/checks.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {
namespace {

template <class T>
void psi(Backend& backend, const RbfShape& shape, const Latents<const T>& latents,
         const Rbf<const T>& kernel, const Psi<T>& out) {
  if (out.psi0.data()) {
    backend.apply(1, shape.rows, Fill<T>{as_row(out.psi0), 0, kernel.signal_variance});
  }
  if (!out.psi1.given() && !out.psi2.given()) return;
  const Index sums_size = out.psi2.given() ? shape.inducing : 0;
  const Index strands = backend.strands_for(shape.rows, sums_size * sums_size);
  PerStrand<Zeros> sums(strands, backend, sums_size, sums_size);

  const Index width = std::max(sums_size, 3 * shape.dims);
  for_each_chunk_in_strands(
      backend, strands, shape.rows, width, [&](Index strand, Index first, Index count) {
        const Latents<const T> rows = row_range(latents, first, count);
        if (out.psi1.given()) {
          RbfChunk<T>(backend, Moment::psi1, rows, kernel)
              .features(out.psi1.row_range(first, count), Layout::row_major);
        }
        if (out.psi2.given()) {
          RbfChunk<T> chunk(backend, Moment::psi2, rows, kernel);
          const RowArray<T> features(backend, shape.inducing, count);
          chunk.features(features);
          backend.run(PairSums<T>{chunk.pair_inputs(features, 0), sums[strand]});
        }
      });
  if (out.psi2.given()) backend.copy(View(sums.join()), out.psi2, Part::mirrored_lower);
}

/// `values` may ask for a Psi1 or a Psi2 that has a cotangent.
template <class T>
void psi_vjp(Backend& backend, const RbfShape& shape, const Latents<const T>& latents,
             const Rbf<const T>& kernel, const Psi<const T>& d_out, const Latents<T>& d_latents,
             const Rbf<T>& d_kernel, const Psi<T>& values, MatrixView<const T> known_psi1 = {}) {
  const Index strands =
      backend.strands_for(shape.rows, std::max(d_out.psi2.size(), kernel.inducing.size()));
  PerStrand<KernelGradient> d_kernel_sums(strands, backend, shape.inducing, shape.dims);
  PerStrand<Zeros> sums(values.psi2.given() ? strands : 0, backend, shape.inducing, shape.inducing);
  if (d_out.psi0.data()) {
    backend.apply(1, shape.rows,
                  AddTotal<T>{{}, d_out.psi0.data(), 1, 1, d_kernel_sums[0].signal_variance});
  }
  const Scratch<T> pair_cotangent(backend, d_out.psi2.rows, d_out.psi2.cols);
  if (d_out.psi2.given()) backend.copy(d_out.psi2, pair_cotangent, Part::sum_with_transpose);

  const Index width = std::max(known_psi1.given() ? 0 : shape.inducing, 3 * shape.dims);
  for_each_chunk_in_strands(
      backend, strands, shape.rows, width, [&](Index strand, Index first, Index count) {
        const Latents<const T> rows = row_range(latents, first, count);
        ChunkGradients<T> out{row_range(d_latents, first, count), nullptr, d_kernel_sums[strand]};
        if (d_out.psi1.given()) {
          RbfChunk<T> chunk(backend, Moment::psi1, rows, kernel);
          const Scratch<T> own(backend, known_psi1.given() || values.psi1.given() ? 0 : count,
                               shape.inducing);
          const MatrixView<T> psi1 =
              values.psi1.given() ? values.psi1.row_range(first, count) : MatrixView<T>(own);
          if (!known_psi1.given()) chunk.features(psi1, Layout::row_major);
          chunk.backward(
              {Layout::row_major,
               known_psi1.given() ? known_psi1.row_range(first, count) : MatrixView<const T>(psi1),
               d_out.psi1.row_range(first, count)},
              out);
        }
        if (d_out.psi2.given()) {
          RbfChunk<T> chunk(backend, Moment::psi2, rows, kernel);
          const RowArray<T> features(backend, shape.inducing, count);
          chunk.features(features);
          chunk.backward_through_pairs(features, 0, pair_cotangent, {}, out,
                                       sums.empty() ? View() : sums[strand]);
        }
        if (!out.started) {
          backend.fill(out.latents.mean, 0);
          backend.fill(out.latents.variance, 0);
        }
      });
  d_kernel_sums.join().write(backend, d_kernel);
  if (!sums.empty()) backend.copy(View(sums.join()), values.psi2, Part::mirrored_lower);
}

template <class T>
void check_psi(const Backend& backend, std::string_view name, const RbfShape& shape,
               const Psi<T>& values) {
  allow_size(backend, fmt::format("{}.psi0", name), values.psi0, shape.rows);
  allow_shape(backend, fmt::format("{}.psi1", name), values.psi1, shape.rows, shape.inducing);
  allow_shape(backend, fmt::format("{}.psi2", name), values.psi2, shape.inducing, shape.inducing);
}

template <class T>
void checked_kernel(Backend& backend, MatrixView<const T> x, const Rbf<const T>& kernel,
                    MatrixView<T> out) {
  const RbfShape shape = check_rbf<T>(backend, "x", {x}, kernel);
  require_shape(backend, "out", out, shape.rows, shape.inducing);
  psi<T>(backend, shape, {x}, kernel, {.psi1 = out});
}

template <class T>
void checked_kernel_vjp(Backend& backend, MatrixView<const T> x, const Rbf<const T>& kernel,
                        MatrixView<const T> out, MatrixView<const T> d_out, MatrixView<T> d_x,
                        const Rbf<T>& d_kernel) {
  const RbfShape shape = check_rbf<T>(backend, "x", {x}, kernel);
  require_shape(backend, "out", out, shape.rows, shape.inducing);
  require_shape(backend, "d_out", d_out, shape.rows, shape.inducing);
  check_rbf_gradients<T>(backend, shape, "d_x", false, {d_x}, d_kernel);
  psi_vjp<T>(backend, shape, {x}, kernel, {.psi1 = d_out}, {d_x}, d_kernel, {}, out);
}

template <class T>
void checked_psi(Backend& backend, const Latents<const T>& latents, const Rbf<const T>& kernel,
                 const Psi<T>& out) {
  const RbfShape shape = check_rbf(backend, "mean", latents, kernel);
  check_psi(backend, "out", shape, out);
  psi(backend, shape, latents, kernel, out);
}

template <class T>
void checked_psi_vjp(Backend& backend, const Latents<const T>& latents, const Rbf<const T>& kernel,
                     const Psi<const T>& d_out, Psi<T> out, const Latents<T>& d_latents,
                     const Rbf<T>& d_kernel) {
  const RbfShape shape = check_rbf(backend, "mean", latents, kernel);
  check_psi(backend, "d_out", shape, d_out);
  check_psi(backend, "out", shape, out);
  check_rbf_gradients(backend, shape, "d_latents.mean", latents.variance.given(), d_latents,
                      d_kernel);
  Psi<T> on_the_way;
  if (d_out.psi1.given()) std::swap(on_the_way.psi1, out.psi1);
  if (d_out.psi2.given()) std::swap(on_the_way.psi2, out.psi2);
  psi_vjp(backend, shape, latents, kernel, d_out, d_latents, d_kernel, on_the_way);
  psi(backend, shape, latents, kernel, out);
}

}  // namespace

#define GPLVM_DEFINE_RBF_OPERATIONS(T)                                                            \
  void rbf_kernel(Context& context, MatrixView<const T> x, const Rbf<const T>& kernel,            \
                  MatrixView<T> out) {                                                            \
    checked_kernel(context.backend(), x, kernel, out);                                            \
  }                                                                                               \
  void rbf_kernel_vjp(Context& context, MatrixView<const T> x, const Rbf<const T>& kernel,        \
                      MatrixView<const T> out, MatrixView<const T> d_out, MatrixView<T> d_x,      \
                      const Rbf<T>& d_kernel) {                                                   \
    checked_kernel_vjp(context.backend(), x, kernel, out, d_out, d_x, d_kernel);                  \
  }                                                                                               \
  void rbf_psi(Context& context, const Latents<const T>& latents, const Rbf<const T>& kernel,     \
               const Psi<T>& out) {                                                               \
    checked_psi(context.backend(), latents, kernel, out);                                         \
  }                                                                                               \
  void rbf_psi_vjp(Context& context, const Latents<const T>& latents, const Rbf<const T>& kernel, \
                   const Psi<const T>& d_out, const Latents<T>& d_latents,                        \
                   const Rbf<T>& d_kernel) {                                                      \
    checked_psi_vjp<T>(context.backend(), latents, kernel, d_out, {}, d_latents, d_kernel);       \
  }                                                                                               \
  void rbf_psi_and_vjp(Context& context, const Latents<const T>& latents,                         \
                       const Rbf<const T>& kernel, const Psi<const T>& d_out, const Psi<T>& out,  \
                       const Latents<T>& d_latents, const Rbf<T>& d_kernel) {                     \
    checked_psi_vjp(context.backend(), latents, kernel, d_out, out, d_latents, d_kernel);         \
  }

GPLVM_DEFINE_RBF_OPERATIONS(float)
GPLVM_DEFINE_RBF_OPERATIONS(double)

}  // namespace gplvm
