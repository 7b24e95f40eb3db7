#include "gplvm/peak.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "formulas/catalogues/training.hpp"
#include "stopwatch.hpp"

namespace gplvm {
namespace {

/// The best rate of several runs, the first of which also warms the device up.
template <class Run>
double best_rate(Backend& backend, double multiply_adds, Run run) {
  constexpr double kSeconds = 0.3;
  double best = 0;
  const Stopwatch all;
  for (int runs = 0; runs < 2 || all.seconds() < kSeconds; ++runs) {
    const Stopwatch one;
    run();
    backend.synchronize();
    best = std::max(best, multiply_adds / one.seconds());
  }
  return best;
}

template <class T>
double chain_rate(Backend& backend) {
  using Chains = MultiplyAddChains<T>;
  const Buffer<T> values(backend, backend.chunk_rows(1), 128);
  backend.fill(values, 1);
  return best_rate(backend, static_cast<double>(values.size()) * Chains::kChains * Chains::kLinks,
                   [&] {
                     backend.apply(values.rows, values.cols, Chains{0.5, values});
                   });
}

double product_rate(Backend& backend) {
  const Index size = backend.is_host() ? 960 : 4096;
  const Buffer<> factor(backend, size, size);
  const Buffer<> product(backend, size, size);
  backend.fill(factor, 1);
  return best_rate(backend, static_cast<double>(size * size * size), [&] {
    backend.multiply({factor, factor, product});
  });
}

}  // namespace

Peak measure_peak(Context& context) {
  Backend& backend = context.backend();
  return {std::max(chain_rate<double>(backend), product_rate(backend)), chain_rate<float>(backend)};
}

}  // namespace gplvm
