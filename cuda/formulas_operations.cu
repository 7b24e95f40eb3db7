#include "cuda/formulas.cuh"
#include "formulas/catalogues/operations.hpp"

template void gplvm::cuda::apply_formula(const Queue&, Index, Index, const OperationFormulas&);
