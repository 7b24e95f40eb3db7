#include "formulas/catalogues/bounds.hpp"

using Catalogue = gplvm::BoundFormulas;
#include "cpu/formula_loops-inl.hpp"
