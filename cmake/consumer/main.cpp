#include <cmath>
#include <gplvm/fit.hpp>
#include <gplvm/ops.hpp>

int main() {
  gplvm::Context context;
  const double x = 1, z = 0, lengthscale = 1, signal_variance = 2;
  double k = 0;
  gplvm::rbf_kernel(context, {&x, 1, 1}, {{&z, 1, 1}, {&lengthscale, 1}, &signal_variance},
                    {&k, 1, 1});
  return std::abs(k - 2 * std::exp(-0.5)) < 1e-12 ? 0 : 1;
}
