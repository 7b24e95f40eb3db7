#include "formulas/catalogues/training.hpp"

using Catalogue = gplvm::TrainingFormulas;
#include "cpu/formula_loops-inl.hpp"
