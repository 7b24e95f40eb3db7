#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "gplvm/error.hpp"

namespace gplvm::io {

/// Throws FileError as "place: cause".
template <class... Args>
[[noreturn]] void fail(const std::string& place, fmt::format_string<Args...> cause,
                       Args&&... args) {
  throw FileError(place + ": " + fmt::format(cause, std::forward<Args>(args)...));
}

/// What errno says.
std::string last_error();

/// In any letter case. `extension` is like ".csv".
bool has_extension(const std::filesystem::path& path, std::string_view extension);

/// Throws unless `path` is a regular file that is not empty. A pipe could not be read twice.
std::uint64_t input_size(const std::filesystem::path& path);

/// Throws if `packed` bytes have given more than the limit in gplvm/io.hpp.
void check_expansion(const std::string& place, std::uint64_t packed, std::uint64_t unpacked);

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// A whole file, read-only. Pages are read when they are touched.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  std::size_t size_;
  void* start_;
};

}  // namespace gplvm::io
