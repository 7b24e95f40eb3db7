// A kernel's form, parsed: a sum of terms, each a variance times a product of factors.
#pragma once

#include <string_view>
#include <vector>

#include "gplvm/kernel.hpp"

namespace gplvm {

/// Consecutive input dimensions, counted from 0.
struct DimensionRun {
  Index first;
  Index count;
  Index place;  ///< Of its first dimension, among its factor's.
};

struct KernelFactor {
  enum class Kind { stationary, periodic, linear };

  Kind kind;
  std::string_view name;
  Index profile = 0;     ///< Its place in Profiles.
  double curvature = 1;  ///< See formulas/profiles/profile.hpp.
  std::vector<DimensionRun> runs;
  Index dims = 0;  ///< How many it acts on.
  Index shape_count = 0;
  Index first_lengthscale = 0;  ///< This and the next are places among all the parameters.
  Index first_shape = 0;
  bool has_cusp = false;

  /// The place of an input dimension among this factor's, or -1.
  Index place_of(Index dimension) const;
};

struct KernelTerm {
  std::vector<KernelFactor> factors;  ///< Without bias and white, which are 1 where they count.
  bool white = false;                 ///< Whether it counts only between a point and itself.
  Index variance = 0;                 ///< Its place among all the parameters.
};

/// The parameters are the lengthscales, then the variances, then the shapes.
class KernelForm {
 public:
  /// With `windows`, an inducing row is a centre and then the logarithms of its widths. Throws
  /// InvalidArgument.
  KernelForm(std::string_view form, Index dims, bool windows = false);

  Index dims() const { return dims_; }
  bool windows() const { return windows_; }
  Index inducing_width() const { return windows_ ? 2 * dims_ : dims_; }
  Index lengthscale_count() const { return terms_.front().variance; }
  Index term_count() const { return std::ssize(terms_); }
  Index shape_count() const { return parameter_count_ - lengthscale_count() - term_count(); }
  Index parameter_count() const { return parameter_count_; }
  const std::vector<KernelTerm>& terms() const { return terms_; }
  /// One rbf on all dimensions, without windows.
  bool is_plain_rbf() const { return is_lone_rbf() && !windows_; }

 private:
  bool is_lone_rbf() const;

  Index dims_;
  bool windows_;
  std::vector<KernelTerm> terms_;
  Index parameter_count_ = 0;
};

/// In KernelForm's order.
std::vector<double> flat_parameters(const Kernel& kernel);
/// Replaces a kernel's parameters by as many from `flat`.
void set_flat_parameters(Kernel& kernel, const double* flat);

}  // namespace gplvm
