// Calls the public operations on named host arrays.
#pragma once

#include <functional>

#include "gplvm/context.hpp"
#include "gplvm/data.hpp"
#include "support/environment.hpp"
#include "support/problem.hpp"

namespace gplvm::testing {

struct RunOptions {
  bool forward = true;
  bool vjp = true;
  /// Gives each array its own odd alignment and row stride. Otherwise arrays fill their allocations
  /// exactly, so that a sanitizer sees any overrun, and an empty one has a null pointer.
  bool padded = false;
  Context* context = &test_context();
  /// Changes a sparse operation's pattern before it is copied to the device.
  std::function<void(SparseMatrix&)> edit_pattern = nullptr;
  bool at_once = false;  ///< Whether Psi's two passes go through rbf_psi_and_vjp.
};

/// Copies `arguments` to the device, calls the operation and then its vjp, and returns the outputs
/// and gradients among them. Fails the test if an input or any padding changed.
Arrays run(const Operation& operation, const Arrays& arguments, const RunOptions& options = {});

/// Runs the operation and checks each output and gradient in `arguments` against the reference.
void expect_matches_reference(const Operation& operation, const Arrays& arguments,
                              const RunOptions& options = {});

void expect_same_bits(const Arrays& actual, const Arrays& expected);

}  // namespace gplvm::testing
