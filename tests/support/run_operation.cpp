#include "support/run_operation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gplvm/ops.hpp"
#include "gplvm/weighted_ops.hpp"
#include "reference/gradients.hpp"
#include "support/argument.hpp"
#include "support/assertions.hpp"

namespace gplvm::testing {
namespace {

bool is_result(const Operation& operation, const std::string& name) {
  const auto names = name.starts_with("d_") ? operation.inputs() : operation.outputs();
  return std::find(names.begin(), names.end(), primal_name(name)) != names.end();
}

/// The entries of a sparse operation: their pattern on the device, and their places in the mask.
class Entries {
 public:
  Entries(const Array& mask, const RunOptions& options) : mask_(mask), context_(*options.context) {
    SparseMatrix host{.cols = mask.cols};
    for (Index at = 0; at < std::ssize(mask.values); ++at) {
      if (mask.values[at] != 0) {
        places_.push_back(at);
        host.columns.push_back(static_cast<std::int32_t>(at % mask.cols));
      }
      if ((at + 1) % mask.cols == 0) host.row_starts.push_back(std::ssize(places_));
    }
    if (options.edit_pattern) options.edit_pattern(host);
    pattern_ = {host.cols, upload(host.row_starts), upload(host.columns)};
  }

  const SparsePattern& pattern() const { return pattern_; }

  /// An array of another shape than the mask's is left for the operation to refuse.
  Array gather(const Array& dense) const {
    if (dense.rows != mask_.rows || dense.cols != mask_.cols) return dense;
    Array entries{1, std::ssize(places_), {}};
    for (const Index at : places_) entries.values.push_back(dense.values[at]);
    return entries;
  }
  Array scatter(const Array& entries) const {
    auto dense = Array::filled(mask_.rows, mask_.cols);
    for (std::size_t i = 0; i < places_.size(); ++i) dense.values[places_[i]] = entries.values[i];
    return dense;
  }

 private:
  template <class T>
  std::span<const T> upload(const std::vector<T>& host) {
    if (host.empty()) return {};
    void* memory = memory_.emplace_back(context_.allocate(host.size() * sizeof(T))).get();
    context_.copy_to_device(memory, host.data(), host.size() * sizeof(T));
    return {static_cast<const T*>(memory), host.size()};
  }

  const Array& mask_;
  Context& context_;
  std::vector<Index> places_;
  std::vector<std::shared_ptr<void>> memory_;
  SparsePattern pattern_;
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
  WeightedInputs<E> entry_inputs() const {
    return {matrix("y"), matrix("weights"), matrix("chol")};
  }
  WeightedStatistics<E> column_statistics() const { return {matrix("a"), matrix("b")}; }
  InducingValues<E> values() const { return {matrix("values_mean"), matrix("values_covariance")}; }
  EntryMoments<E> moments() const { return {matrix("out_mean"), matrix("out_variance")}; }
};

template <class T>
void call(Kind kind, const std::map<std::string, Argument<T>>& arguments,
          const EntryPattern& pattern, const RunOptions& options) {
  Context& context = *options.context;
  const Views<T, const T> in{arguments, ""}, d_out{arguments, "d_"};
  const Views<T, T> out{arguments, ""}, d_in{arguments, "d_"};
  if (kind == Kind::kernel) {
    if (options.forward) rbf_kernel(context, in.matrix("mean"), in.rbf(), out.matrix("kernel"));
    if (options.vjp) {
      rbf_kernel_vjp(context, in.matrix("mean"), in.rbf(), in.matrix("kernel"),
                     d_out.matrix("kernel"), d_in.matrix("mean"), d_in.rbf());
    }
  } else if (kind == Kind::psi && options.at_once) {
    rbf_psi_and_vjp(context, in.latents(), in.rbf(), d_out.psi(), out.psi(), d_in.latents(),
                    d_in.rbf());
  } else if (kind == Kind::psi) {
    if (options.forward) rbf_psi(context, in.latents(), in.rbf(), out.psi());
    if (options.vjp) {
      rbf_psi_vjp(context, in.latents(), in.rbf(), d_out.psi(), d_in.latents(), d_in.rbf());
    }
  } else if constexpr (std::is_same_v<T, double>) {
    if (kind == Kind::statistics && options.forward) {
      rbf_statistics(context, in.latents(), in.rbf(), in.inputs(), out.statistics());
    }
    if (kind == Kind::statistics && options.vjp) {
      rbf_statistics_vjp(context, in.latents(), in.rbf(), in.inputs(), in.statistics(),
                         d_out.statistics(), d_in.latents(), d_in.rbf(), d_in.inputs());
    }
    if (kind == Kind::weighted && options.forward) {
      rbf_weighted_statistics(context, in.latents(), in.rbf(), pattern, in.entry_inputs(),
                              out.column_statistics());
    }
    if (kind == Kind::weighted && options.vjp) {
      rbf_weighted_statistics_vjp(context, in.latents(), in.rbf(), pattern, in.entry_inputs(),
                                  in.column_statistics(), d_out.column_statistics(), d_in.latents(),
                                  d_in.rbf(), d_in.entry_inputs());
    }
    if (kind == Kind::predict && options.forward) {
      rbf_predict(context, in.latents(), in.rbf(), pattern, in.matrix("chol"), in.values(),
                  out.moments());
    }
    if (kind == Kind::predict && options.vjp) {
      rbf_predict_vjp(context, in.latents(), in.rbf(), pattern, in.matrix("chol"), in.values(),
                      in.moments(), d_out.moments(),
                      {d_in.latents(), d_in.rbf(), d_in.matrix("chol"), d_in.values()});
    }
  }
}

template <class T>
Arrays run_as(const Operation& operation, const Arrays& arguments, const RunOptions& options) {
  std::optional<Entries> entries;
  if (operation.sparse) entries.emplace(arguments.at("mask"), options);
  const auto is_sparse = [&](const std::string& name) {
    return entries && dimensions(operation, name) == "ND";
  };

  std::map<std::string, Argument<T>> on_device;
  for (const auto& [name, given] : arguments) {
    if (name == "mask") continue;
    const Array& array = is_sparse(name) ? entries->gather(given) : given;
    const Index padding = options.padded ? std::ssize(on_device) + 1 : 0;
    const bool is_vector = dimensions(operation, name)[1] == '1';
    // NaN spreads if padding is read. Around a result it would hide a NaN that was written.
    const T filler = is_result(operation, name) ? T(-777) : std::numeric_limits<T>::quiet_NaN();
    on_device.try_emplace(name, *options.context, array, options.padded ? 2 * padding + 1 : 0,
                          is_vector ? 0 : padding, filler);
  }
  call(operation.kind, on_device, entries ? EntryPattern(entries->pattern()) : std::nullopt,
       options);

  Arrays results;
  for (auto& [name, argument] : on_device) {
    if (is_result(operation, name)) {
      results[name] = is_sparse(name) ? entries->scatter(argument.read()) : argument.read();
    }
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
  const Arrays expected = masked(operation, cast<double>(exact), arguments);

  for (const auto& [name, actual] : run(operation, arguments, options)) {
    EXPECT_TRUE(close_in_norm(actual, expected.at(name), operation.tolerance(),
                              static_cast<double>(gradients.term_norms[name])))
        << name;
  }
}

void expect_same_bits(const Arrays& actual, const Arrays& expected) {
  for (const auto& [name, array] : actual) {
    EXPECT_TRUE(close_in_norm(array, expected.at(name), 0)) << name;
  }
}

}  // namespace gplvm::testing
