// Operations on many packed symmetric matrices, one per row of a count x P array.
#pragma once

#include "backend/backend.hpp"
#include "ops/rbf_chunk.hpp"

namespace gplvm {

/// Calls visit(first, count) for blocks of matrices that can be unpacked at once.
template <class Visit>
void for_each_matrix_block(const Backend& backend, Index matrices, Index size, Visit visit) {
  const Index lines = backend.chunk_rows(size);
  for_each_chunk(matrices, std::max(divide_up(lines, size), size > 512 ? 1 : lines / 512), visit);
}

/// Unpacked matrices, side by side. The stride keeps a matrix's lines in different cache sets.
struct Unpacked : Scratch<double> {
  Unpacked(Backend& backend, Index size, Index count)
      : Scratch(backend, size, count * size, round_up(count * size, 16) + 8) {}
};

/// What packed values mean: a matrix's elements, or the gradient by those packed elements.
enum class Packing { values, cotangents };

/// out_g = base_g + F in_g F^T. `base` may be left out, and `out` may be `in`.
void transform_packed(Backend& backend, Operand factor, Shortcut shape, Packing packing,
                      ConstView in, View out, ConstView base = {});

/// out_g = (I + factors_g in_g)^-1, with the log determinant of what was inverted.
void invert_shifted(Backend& backend, Index size, ConstView in, const double* factors, View out,
                    double* log_determinants);

/// out += sum_g (dA_g + dA_g^T) A_g, for packed cotangents dA.
void add_packed_products(Backend& backend, ConstView cotangents, ConstView values, View out);

}  // namespace gplvm
