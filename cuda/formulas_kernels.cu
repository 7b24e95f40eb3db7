#include "cuda/formulas.cuh"
#include "formulas/catalogues/kernels.hpp"

template void gplvm::cuda::apply_formula(const Queue&, Index, Index, const KernelFormulas&);
