#include "formulas/catalogues/kernels.hpp"

using Catalogue = gplvm::KernelFormulas;
#include "cpu/formula_loops-inl.hpp"
