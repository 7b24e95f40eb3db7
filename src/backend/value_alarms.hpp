// Checks of values in a GPU's memory. Reading them would take a synchronisation, so a kernel raises
// a flag, and the error is thrown when the caller next waits.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/memory.hpp"
#include "gplvm/error.hpp"

namespace gplvm {

class ValueAlarms {
 public:
  /// Allocates the flags, so that no operation has to.
  void prepare(Memory& memory) {
    flags_.emplace(memory, 1, kMostRules);
    lower_all(memory);
  }

  /// The flag, in device memory, for "`name` must be `wanted`". Both texts are literals.
  int* flag(std::string_view name, std::string_view wanted) {
    const Rule rule{name, wanted};
    const auto index = std::find(rules_.begin(), rules_.end(), rule) - rules_.begin();
    if (index == kMostRules) throw Error("the operations have more rules than there are flags");
    if (index == std::ssize(rules_)) rules_.push_back(rule);
    return flags_->data + index;
  }

  /// Waits for queued work if any of it has checked values. Each fault is reported once.
  void throw_if_raised(Memory& memory) {
    if (rules_.empty()) return;
    Flags raised;
    memory.download(raised.data(), flags_->data, sizeof raised);
    const auto index = std::find(raised.begin(), raised.end(), 1) - raised.begin();
    if (index == kMostRules) return;
    lower_all(memory);
    throw InvalidArgument(std::string(rules_[index].first) + " must be " +
                          std::string(rules_[index].second) +
                          ", but was not in an operation queued since the last wait");
  }

 private:
  static constexpr Index kMostRules = 64;
  using Flags = std::array<int, kMostRules>;
  using Rule = std::pair<std::string_view, std::string_view>;

  void lower_all(Memory& memory) { memory.upload(flags_->data, Flags{}.data(), sizeof(Flags)); }

  std::optional<Buffer<int>> flags_;
  std::vector<Rule> rules_;
};

}  // namespace gplvm
