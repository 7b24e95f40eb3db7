#include "support/run_operation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "gplvm/ops.hpp"
#include "reference/gradients.hpp"
#include "support/assertions.hpp"

namespace gplvm::testing {
namespace {

bool is_result(const Operation& operation, const std::string& name) {
  const auto names = name.starts_with("d_") ? operation.inputs() : operation.outputs();
  return std::find(names.begin(), names.end(), primal_name(name)) != names.end();
}

/// One argument on the device, with a host image of its whole allocation.
template <class T>
class Argument {
 public:
  Argument(Context& context, const Array& array, Index lead, Index row_padding, T filler)
      : lead_(lead),
        layout_(nullptr, array.rows, array.cols, array.cols + row_padding),
        image_(2 * lead + array.rows * layout_.stride, filler),
        memory_(context, std::max<Index>(std::ssize(image_), 1), 1) {
    if (image_.empty()) return;
    for (Index i = 0; i < array.rows; ++i) {
      for (Index j = 0; j < array.cols; ++j) image_[at(i, j)] = static_cast<T>(array(i, j));
    }
    context.copy_to_device(memory_.data(), image_.data(), image_.size() * sizeof(T));
    layout_.data = memory_.data() + lead;
  }

  MatrixView<T> view() const { return layout_; }

  /// Reads the array back, and accepts its new values as part of the image.
  Array read() {
    const std::vector<T> now = image_.empty() ? image_ : memory_.to_host();
    auto array = Array::filled(layout_.rows, layout_.cols);
    for (Index i = 0; i < array.rows; ++i) {
      for (Index j = 0; j < array.cols; ++j) array(i, j) = image_[at(i, j)] = now[at(i, j)];
    }
    return array;
  }

  bool matches_image() const {
    return image_.empty() ||
           std::memcmp(memory_.to_host().data(), image_.data(), image_.size() * sizeof(T)) == 0;
  }

 private:
  Index at(Index i, Index j) const { return lead_ + i * layout_.stride + j; }

  Index lead_;
  MatrixView<T> layout_;
  std::vector<T> image_;
  DeviceMatrix<T> memory_;
};

/// The library's structs, with elements E, over the arguments whose names start with `prefix`.
template <class T, class E>
struct Views {
  const std::map<std::string, Argument<T>>& arguments;
  std::string prefix;

  MatrixView<E> matrix(const char* name) const {
    const auto found = arguments.find(prefix + name);
    return found == arguments.end() ? MatrixView<T>() : found->second.view();
  }
  std::span<E> vector(const char* name) const {
    return {matrix(name).data, static_cast<std::size_t>(matrix(name).size())};
  }
  Latents<E> latents() const { return {matrix("mean"), matrix("variance")}; }
  Rbf<E> rbf() const {
    return {matrix("inducing"), vector("lengthscale"), matrix("signal_variance").data};
  }
  Psi<E> psi() const { return {vector("psi0"), matrix("psi1"), matrix("psi2")}; }
  StatisticsInputs<E> inputs() const { return {matrix("y"), vector("weights"), matrix("chol")}; }
  Statistics<E> statistics() const { return {matrix("a"), matrix("b")}; }
};

template <class T>
void call(Kind kind, const std::map<std::string, Argument<T>>& arguments,
          const RunOptions& options) {
  Context& context = *options.context;
  const Views<T, const T> in{arguments, ""}, d_out{arguments, "d_"};
  const Views<T, T> out{arguments, ""}, d_in{arguments, "d_"};
  if (kind == Kind::kernel) {
    if (options.forward) rbf_kernel(context, in.matrix("mean"), in.rbf(), out.matrix("kernel"));
    if (options.vjp) {
      rbf_kernel_vjp(context, in.matrix("mean"), in.rbf(), in.matrix("kernel"),
                     d_out.matrix("kernel"), d_in.matrix("mean"), d_in.rbf());
    }
  } else if (kind == Kind::psi) {
    if (options.forward) rbf_psi(context, in.latents(), in.rbf(), out.psi());
    if (options.vjp) {
      rbf_psi_vjp(context, in.latents(), in.rbf(), d_out.psi(), d_in.latents(), d_in.rbf());
    }
  } else if constexpr (std::is_same_v<T, double>) {
    if (options.forward) {
      rbf_statistics(context, in.latents(), in.rbf(), in.inputs(), out.statistics());
    }
    if (options.vjp) {
      rbf_statistics_vjp(context, in.latents(), in.rbf(), in.inputs(), in.statistics(),
                         d_out.statistics(), d_in.latents(), d_in.rbf(), d_in.inputs());
    }
  }
}

template <class T>
Arrays run_as(const Operation& operation, const Arrays& arguments, const RunOptions& options) {
  std::map<std::string, Argument<T>> on_device;
  for (const auto& [name, array] : arguments) {
    const Index padding = options.padded ? std::ssize(on_device) + 1 : 0;
    const bool is_vector = dimensions(name)[1] == '1';
    // NaN spreads if padding is read. Around a result it would hide a NaN that was written.
    const T filler = is_result(operation, name) ? T(-777) : std::numeric_limits<T>::quiet_NaN();
    on_device.try_emplace(name, *options.context, array, options.padded ? 2 * padding + 1 : 0,
                          is_vector ? 0 : padding, filler);
  }
  call(operation.kind, on_device, options);

  Arrays results;
  for (auto& [name, argument] : on_device) {
    if (is_result(operation, name)) results[name] = argument.read();
    EXPECT_TRUE(argument.matches_image()) << "a stray write to " << name << " or its padding";
  }
  return results;
}

}  // namespace

Arrays run(const Operation& operation, const Arrays& arguments, const RunOptions& options) {
  return operation.single ? run_as<float>(operation, arguments, options)
                          : run_as<double>(operation, arguments, options);
}

void expect_matches_reference(const Operation& operation, const Arrays& arguments,
                              const RunOptions& options) {
  using reference::cast, reference::Real;
  // The reference sees the inputs as the operation does, after rounding.
  auto exact = operation.single ? cast<Real>(cast<float>(arguments)) : cast<Real>(arguments);
  for (const auto& [name, value] : reference::evaluate(operation.kind, exact)) exact[name] = value;
  auto gradients = reference::gradients(operation.kind, exact);
  for (const auto& [name, value] : gradients.values) exact[name] = value;

  for (const auto& [name, actual] : run(operation, arguments, options)) {
    EXPECT_TRUE(close_in_norm(actual, cast<double>(exact.at(name)), operation.tolerance(),
                              static_cast<double>(gradients.term_norms[name])))
        << name;
  }
}

}  // namespace gplvm::testing
