// Cholesky factors and their inverses. Matrices are halved until only small blocks are
// left, so that nearly all the work is in our own products.
#pragma once

#include "cpu/team.hpp"

namespace gplvm::cpu {

/// In place. False if the matrix is not positive definite. The upper triangle is overwritten.
bool factorize(const Team& team, View matrix);

/// Reads the lower triangle and writes the whole inverse. False if the factor is singular.
bool invert_factor(const Team& team, ConstView factor, View inverse);

}  // namespace gplvm::cpu
