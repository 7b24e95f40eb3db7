#include "cuda/formulas.cuh"
#include "formulas/catalogues/bounds.hpp"

template void gplvm::cuda::apply_formula(const Queue&, Index, Index, const BoundFormulas&);
