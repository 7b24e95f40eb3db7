#include "c_api/boundary.hpp"

#include <cstdio>
#include <limits>
#include <new>

namespace gplvm::c_api {
namespace {

thread_local char last_error[4096];  // Fixed, because recording a failure must not fail.

gplvm_status record(gplvm_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace

gplvm_status current_failure() noexcept {
  try {
    throw;
  } catch (const InvalidArgument& error) {
    return record(GPLVM_INVALID_ARGUMENT, error.what());
  } catch (const FileError& error) {
    return record(GPLVM_FILE_ERROR, error.what());
  } catch (const DeviceError& error) {
    return record(GPLVM_DEVICE_ERROR, error.what());
  } catch (const NumericalError& error) {
    return record(GPLVM_NUMERICAL_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return record(GPLVM_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(GPLVM_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(GPLVM_INTERNAL_ERROR, "an exception of unknown type");
  }
}

SparsePattern to_pattern(const gplvm_pattern& pattern) {
  if (pattern.rows < 0 || pattern.entries < 0 || pattern.cols < 0 ||
      pattern.cols > std::numeric_limits<std::int32_t>::max()) {
    throw InvalidArgument(fmt::format("pattern cannot be {} x {} with {} entries", pattern.rows,
                                      pattern.cols, pattern.entries));
  }
  required("pattern.row_starts", pattern.row_starts);
  if (pattern.entries > 0) required("pattern.columns", pattern.columns);
  return {pattern.cols,
          {pattern.row_starts, static_cast<std::size_t>(pattern.rows) + 1},
          {pattern.columns, static_cast<std::size_t>(pattern.entries)}};
}

}  // namespace gplvm::c_api

const char* gplvm_last_error() { return gplvm::c_api::last_error; }

const char* gplvm_version() { return GPLVM_VERSION; }
