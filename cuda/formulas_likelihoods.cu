#include "cuda/formulas.cuh"
#include "formulas/catalogues/likelihoods.hpp"

template void gplvm::cuda::apply_formula(const Queue&, Index, Index, const LikelihoodFormulas&);
