// A back end runs the formulas that are listed in formulas/catalogues. Each catalogue is compiled
// on its own, by one file in cpu/formulas and one in cuda, so a change rebuilds little.
#pragma once

#include <variant>

namespace gplvm {

using AnyFormula = std::variant<const struct OperationFormulas*,   //
                                const struct KernelFormulas*,      //
                                const struct BoundFormulas*,       //
                                const struct LatentFormulas*,      //
                                const struct LikelihoodFormulas*,  //
                                const struct TrainingFormulas*>;

}  // namespace gplvm
