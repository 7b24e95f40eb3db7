#include "cuda/formulas.cuh"

namespace gplvm::cuda {

void apply_formula(const Queue& queue, Index rows, Index cols, const Formula& formula) {
  std::visit([&](const auto& chosen) { run_formula(queue, rows, cols, chosen); }, formula);
}

}  // namespace gplvm::cuda
