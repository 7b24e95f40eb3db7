#include "formulas/catalogues/operations.hpp"

using Catalogue = gplvm::OperationFormulas;
#include "cpu/formula_loops-inl.hpp"
