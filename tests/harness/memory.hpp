// Device memory: pages that are inaccessible except while the emulated device works on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace gplvm::harness {

inline constexpr std::size_t kDeviceBytes = std::size_t{4} << 30;

/// All ones is NaN as a float and as a double.
inline void fill_with_nan(void* memory, std::size_t bytes) { std::memset(memory, 0xff, bytes); }

/// Null when the device is full.
void* allocate(std::size_t bytes);
/// False unless `pointer` came from allocate.
bool release(void* pointer);
bool is_device_memory(const void* pointer);
std::size_t free_bytes();
/// Makes an allocation act as pinned memory: the host may touch it while the device is idle.
void share_with_host(void* pointer);

/// Runs `work` alone on the device, then closes the memory that it opened.
void run_on_device(const std::function<void()>& work);

// The rest is for use inside run_on_device.

/// Makes a range accessible. Fails, naming `what`, unless the range lies within one allocation.
void open_bytes(const void* pointer, std::size_t bytes, std::string_view what);

/// The same for a column-major matrix.
template <class T>
void open_matrix(const T* pointer, std::int64_t rows, std::int64_t cols, std::int64_t ld,
                 std::string_view what) {
  if (rows > 0 && cols > 0) open_bytes(pointer, ((cols - 1) * ld + rows) * sizeof(T), what);
}
template <class T>
void open_array(const T* pointer, std::int64_t count, std::string_view what) {
  open_matrix(pointer, count, 1, count, what);
}

/// Runs `first` and then `second` from the same device memory, all of which they may touch.
/// Describes the first place where their results differ, if there is one.
std::optional<std::string> find_difference(const std::function<void()>& first,
                                           const std::function<void()>& second);

}  // namespace gplvm::harness
