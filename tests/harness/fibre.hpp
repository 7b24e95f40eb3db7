// A stack to switch to, with every switch announced to AddressSanitizer.
#pragma once

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

#include "report.hpp"

namespace gplvm::harness {

/// Until it is started, a Fibre stands for the stack of whoever switches away from it. Boost's own
/// fiber class announces switches only in its ucontext form, which makes a system call for each.
class Fibre {
 public:
  bool started() const { return stack_ != nullptr; }

  /// The first switch to this fibre will call Main, which must not return. The stack is never
  /// freed. Distinct values of `index` keep the tops of the stacks in different cache sets.
  template <void (*Main)()>
  void start(std::size_t index) {
    constexpr std::size_t kStackBytes = 512 << 10, kGuardBytes = 64 << 10;
    void* mapping = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) fail("no memory for a fibre's stack");
    mprotect(mapping, kGuardBytes, PROT_NONE);
    char* stack = static_cast<char*>(mapping) + kGuardBytes;
    stack_ = stack;
    bytes_ = kStackBytes - index % 64 * 320;
    context_ = boost::context::detail::make_fcontext(stack + bytes_, bytes_, [](Transfer from) {
      land(from, nullptr);
      Main();
    });
  }

  /// Suspends this fibre, which must be the running one.
  [[gnu::always_inline]] void switch_to(Fibre& next) {
    if (&next == this) return;
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, next.stack_, next.bytes_);
    const Transfer from = boost::context::detail::jump_fcontext(next.context_, this);
    land(from, fake_stack);
  }

 private:
  using Transfer = boost::context::detail::transfer_t;

  static void land(Transfer from, void* fake_stack) {
    auto* left = static_cast<Fibre*>(from.data);
    left->context_ = from.fctx;
    __sanitizer_finish_switch_fiber(fake_stack, &left->stack_, &left->bytes_);
  }

  boost::context::detail::fcontext_t context_ = nullptr;
  const void* stack_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace gplvm::harness
