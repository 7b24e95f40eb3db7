// Refusing work that memory cannot hold, before it starts.
#pragma once

#include <string_view>

#include "backend/memory.hpp"

namespace gplvm {

/// Throws InvalidArgument unless there is room for this many doubles. `what` needs them, and
/// `instead` is advice.
void require_room(const Memory& memory, double values, std::string_view what,
                  std::string_view instead);
void require_host_room(double values, std::string_view what, std::string_view instead);

}  // namespace gplvm
