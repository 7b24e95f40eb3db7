#include "support/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "backend/backend.hpp"

namespace gplvm::testing {
namespace {

std::optional<Context> shared_context;

std::string variable(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

}  // namespace

Device test_device() { return Device::parse(variable("GPLVM_TEST_DEVICE", "cpu")); }

Context& test_context() {
  return shared_context ? *shared_context : shared_context.emplace(test_device());
}

bool is_emulated() { return test_context().description().find("emulated") != std::string::npos; }

Index longest_chunk() { return test_context().backend().chunk_rows(1); }

Index many_rows() {
  const Index chunk = longest_chunk();
  return std::max<Index>(2 * chunk + chunk / 4 + 1, is_emulated() ? 0 : 22'201);
}

std::optional<std::filesystem::path> shared_path(std::string_view relative) {
  const auto path =
      std::filesystem::path(variable("GPLVM_SHARED_DIR", GPLVM_DEFAULT_SHARED_DIR)) / relative;
  return std::filesystem::exists(path) ? std::optional(path) : std::nullopt;
}

void release_test_context() { shared_context.reset(); }

}  // namespace gplvm::testing
