#include "cuda/formulas.cuh"
#include "formulas/catalogues/training.hpp"

template void gplvm::cuda::apply_formula(const Queue&, Index, Index, const TrainingFormulas&);
