#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/readers.hpp"

namespace gplvm::io {
namespace {

template <class T>
void require_complete(const std::filesystem::path& path, MatrixView<const T> view) {
  const T* end = view.data + view.size();
  const T* bad = std::find_if(view.data, end, [](T value) { return !std::isfinite(value); });
  if (bad == end) return;
  const Index index = bad - view.data;
  fail(fmt::format("{}, element [{}, {}]", path.string(), index / view.cols, index % view.cols),
       "{}", std::isnan(*bad) ? kMissingRefused : "the value is not finite");
}

}  // namespace

Table read_npy(const std::filesystem::path& path, bool allow_missing) {
  const auto file = std::make_shared<const MappedFile>(path);
  std::string_view unread = file->bytes();
  NpyReader array(path, unread.size(), [&](void* destination, std::size_t bytes) {
    const std::size_t count = unread.copy(static_cast<char*>(destination), bytes);
    unread.remove_prefix(count);
    return count;
  });
  array.require_dimensions(1, 2);
  const Index rows = array.shape()[0];
  const Index cols = array.shape().size() == 2 ? array.shape()[1] : 1;
  if (rows == 0 || cols == 0) fail(path, "the array is empty");

  const auto read_as = [&]<class T>() -> Table {
    std::shared_ptr<const void> storage = file;
    const void* values = unread.data();
    // NumPy pads its header so that the values are aligned. Other writers may not.
    if (!array.is_stored_as<T>() || reinterpret_cast<std::uintptr_t>(values) % alignof(T) != 0) {
      const auto copy = std::make_shared<const std::vector<T>>(array.numbers<T>());
      values = copy->data();
      storage = copy;
    }
    const MatrixView<const T> view(static_cast<const T*>(values), rows, cols);
    if (!allow_missing) require_complete(path, view);
    return {.data = view, .storage = std::move(storage)};
  };
  if (array.type() == npy_type<float>()) return read_as.operator()<float>();
  if (array.type() == npy_type<std::uint8_t>()) return read_as.operator()<std::uint8_t>();
  return read_as.operator()<double>();
}

}  // namespace gplvm::io
