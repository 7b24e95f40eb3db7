// The CPU back end's vectorised entry points. Each picks its instruction set at run time.
#pragma once

#include "backend/backend.hpp"
#include "cpu/team.hpp"

namespace gplvm::cpu {

template <class Catalogue>
void apply_formula(const Team& team, Index rows, Index cols, const Catalogue& entry);
void run_feature_kernel(const Team& team, const FeatureKernel& kernel);
void run_pair_kernel(const Team& team, const PairKernel& kernel);
void run_sparse_kernel(const Team& team, const SparseKernel& kernel);
void multiply(const Team& team, const Product& product);
void transpose_matrix(const Team& team, ConstView in, View out);

/// The name of the instruction set in use.
const char* instruction_set();

}  // namespace gplvm::cpu
