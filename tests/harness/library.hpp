// What the cuBLAS and cuSOLVER stand-ins share: handles, and the checking of argument rules.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "stream.hpp"

namespace gplvm::harness {

struct Rule {
  bool holds;
  const char* text;
};
using Rules = std::initializer_list<Rule>;
#define GPLVM_RULE(...) (::gplvm::harness::Rule{(__VA_ARGS__), #__VA_ARGS__})

/// Whether a leading dimension suits a matrix with this many rows.
inline bool spans(std::int64_t ld, std::int64_t rows) {
  return ld >= std::max<std::int64_t>(1, rows);
}

template <class Handle, auto NotInitialized, auto AllocFailed, auto InvalidValue,
          auto ExecutionFailed>
struct Library {
  using Status = decltype(InvalidValue);
  static constexpr Status kSuccess{};

  static Status create(Handle** handle) {
    if (forbid_capture("creating a library handle") != cudaSuccess) return AllocFailed;
    *handle = new Handle;
    return kSuccess;
  }

  static Status destroy(Handle* handle) {
    const Status status = check(handle, "destroying a handle", {});
    delete handle;
    return status;
  }

  static Status set_stream(Handle* handle, cudaStream_t stream) {
    if (const Status status = check(handle, "setting a stream", {})) return status;
    handle->stream = stream;
    return kSuccess;
  }

  static Status check(const Handle* handle, const char* call, Rules rules) {
    if (handle == nullptr) return refuse(NotInitialized, call, " needs a handle");
    for (const Rule& rule : rules) {
      if (!rule.holds) return refuse(InvalidValue, call, " needs ", rule.text);
    }
    return kSuccess;
  }

  /// Queues `work` on the handle's stream if the rules hold.
  static Status run(const Handle* handle, const char* call, Rules rules,
                    std::function<void()> work) {
    if (const Status status = check(handle, call, rules)) return status;
    return enqueue(handle->stream, std::move(work)) == cudaSuccess ? kSuccess : ExecutionFailed;
  }
};

}  // namespace gplvm::harness
