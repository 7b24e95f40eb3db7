#include "formulas/catalogues/latents.hpp"

using Catalogue = gplvm::LatentFormulas;
#include "cpu/formula_loops-inl.hpp"
