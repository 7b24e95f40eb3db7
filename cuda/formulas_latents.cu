#include "cuda/formulas.cuh"
#include "formulas/catalogues/latents.hpp"

template void gplvm::cuda::apply_formula(const Queue&, Index, Index, const LatentFormulas&);
