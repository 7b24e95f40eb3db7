#include "formulas/catalogues/likelihoods.hpp"

using Catalogue = gplvm::LikelihoodFormulas;
#include "cpu/formula_loops-inl.hpp"
