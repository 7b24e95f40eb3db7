#include "ops/kernel_form.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "formulas/catalogues/kernels.hpp"
#include "gplvm/error.hpp"

namespace gplvm {
namespace {

// Each holds arrays of its own while a chunk is evaluated.
constexpr Index kMostFactors = 64;

std::vector<KernelFactor> known_factors() {
  using Kind = KernelFactor::Kind;
  std::vector<KernelFactor> known;
  std::apply(
      [&](auto... profile) {
        (known.push_back({.kind = Kind::stationary,
                          .name = profile.kName,
                          .profile = std::ssize(known),
                          .curvature = profile.kCurvature,
                          .shape_count = profile.kHasShape ? 1 : 0,
                          .has_cusp = profile.kHasCusp}),
         ...);
      },
      Profiles());
  known.push_back({Kind::periodic, "periodic"});
  known.push_back({Kind::linear, "linear"});
  return known;
}

class Parser {
 public:
  Parser(std::string_view form, Index dims) : form_(form), rest_(form), dims_(dims) {}

  std::vector<KernelTerm> read_sum() {
    std::vector<KernelTerm> terms;
    do {
      KernelTerm& term = terms.emplace_back();
      do {
        read_factor(term);
      } while (take('*'));
    } while (take('+'));
    if (!rest_.empty()) expected("+ or *");
    return terms;
  }

 private:
  [[noreturn]] void fail(std::string_view reason) const {
    constexpr std::size_t kMostShown = 200;
    throw InvalidArgument(fmt::format("kernel \"{}\": {}", form_.substr(0, kMostShown), reason));
  }
  [[noreturn]] void expected(std::string_view what) const {
    fail(rest_.empty()
             ? fmt::format("expected {} at its end", what)
             : fmt::format("expected {} at character {}", what, form_.size() - rest_.size() + 1));
  }

  template <class Test>
  std::string_view take_while(Test test) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, test));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void skip_spaces() {
    take_while([](unsigned char c) { return std::isspace(c) != 0; });
  }
  bool take(char wanted) {
    skip_spaces();
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  Index read_dimension() {
    skip_spaces();
    const std::string_view digits =
        take_while([](unsigned char c) { return std::isdigit(c) != 0; });
    if (digits.empty()) expected("a dimension's number");
    Index number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (number < 1 || number > dims_) {
      fail(fmt::format("dimensions run from 1 to {}, so there is no {}", dims_, digits));
    }
    return number - 1;
  }

  void add_run(KernelFactor& factor, Index first, Index last) const {
    if (last < first || (factor.dims > 0 && first <= last_of(factor))) {
      fail(fmt::format("the dimensions of {} must ascend", factor.name));
    }
    if (factor.dims == 0 || first > last_of(factor) + 1) {
      factor.runs.push_back({first, 0, factor.dims});
    }
    factor.runs.back().count += last - first + 1;
    factor.dims += last - first + 1;
  }
  static Index last_of(const KernelFactor& factor) {
    return factor.runs.back().first + factor.runs.back().count - 1;
  }

  void read_factor(KernelTerm& term) {
    if (++factors_ > kMostFactors) fail(fmt::format("it has over {} factors", kMostFactors));
    skip_spaces();
    const std::string_view name =
        take_while([](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
    if (name.empty()) expected("a kernel's name");
    if (name == "bias" || name == "white") {
      if (take('(')) fail(fmt::format("{} takes no dimensions", name));
      term.white = term.white || name == "white";
      return;
    }
    const auto found = std::ranges::find(known_, name, &KernelFactor::name);
    if (found == known_.end()) {
      std::string names;
      for (const KernelFactor& factor : known_) names += fmt::format("{}, ", factor.name);
      fail(fmt::format("there is no kernel {}; there are {}bias and white", name, names));
    }
    KernelFactor& factor = term.factors.emplace_back(*found);
    if (take('(')) {
      do {
        const Index first = read_dimension();
        add_run(factor, first, take('-') ? read_dimension() : first);
      } while (take(','));
      if (!take(')')) expected(")");
    } else {
      add_run(factor, 0, dims_ - 1);
    }
    if (factor.kind == KernelFactor::Kind::periodic) factor.shape_count = factor.dims;
  }

  std::string_view form_;
  std::string_view rest_;
  Index dims_;
  Index factors_ = 0;
  std::vector<KernelFactor> known_ = known_factors();
};

}  // namespace

Index KernelFactor::place_of(Index dimension) const {
  for (const DimensionRun& run : runs) {
    const Index offset = dimension - run.first;
    if (offset >= 0 && offset < run.count) return run.place + offset;
  }
  return -1;
}

KernelForm::KernelForm(std::string_view form, Index dims, bool windows)
    : dims_(dims), windows_(windows) {
  if (dims < 1) throw InvalidArgument("a kernel needs at least one input dimension");
  terms_ = Parser(form, dims).read_sum();
  const auto claim = [&](Index count) {
    return std::exchange(parameter_count_, parameter_count_ + count);
  };
  for (KernelTerm& term : terms_) {
    for (KernelFactor& factor : term.factors) factor.first_lengthscale = claim(factor.dims);
  }
  for (KernelTerm& term : terms_) term.variance = claim(1);
  for (KernelTerm& term : terms_) {
    for (KernelFactor& factor : term.factors) factor.first_shape = claim(factor.shape_count);
  }
  if (windows && !is_lone_rbf()) {
    throw InvalidArgument(
        fmt::format("windows need the kernel rbf, alone and on all dimensions, not \"{}\"", form));
  }
}

bool KernelForm::is_lone_rbf() const {
  const KernelTerm& term = terms_.front();
  return terms_.size() == 1 && !term.white && term.factors.size() == 1 &&
         term.factors[0].name == GaussianProfile::kName && term.factors[0].dims == dims_;
}

std::vector<double> flat_parameters(const Kernel& kernel) {
  std::vector<double> flat;
  for (const auto* part : {&kernel.lengthscale, &kernel.variance, &kernel.shape}) {
    flat.insert(flat.end(), part->begin(), part->end());
  }
  return flat;
}

void set_flat_parameters(Kernel& kernel, const double* flat) {
  for (auto* part : {&kernel.lengthscale, &kernel.variance, &kernel.shape}) {
    for (double& value : *part) value = *flat++;
  }
}

}  // namespace gplvm
