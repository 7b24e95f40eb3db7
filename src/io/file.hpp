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

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// A regular file, read from its start.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }
  /// Returns fewer than `bytes` only at the end of the file.
  std::size_t read(void* destination, std::size_t bytes);
  std::string read(std::size_t bytes);

 private:
  std::string name_;
  FileHandle file_;
  std::uint64_t size_ = 0;
};

/// A temporary file beside `path` that takes its place on commit, and is removed otherwise.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// For a library that does its own writing.
  const std::filesystem::path& temporary() const { return temporary_; }
  void commit();

 private:
  void require(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  FileHandle file_;
};

}  // namespace gplvm::io
