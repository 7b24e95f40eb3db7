#include "io/file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "gplvm/io.hpp"
#include "io/text.hpp"

namespace gplvm::io {

std::string last_error() { return std::generic_category().message(errno); }

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  return equal_ignoring_case(path.extension().string(), extension);
}

std::uint64_t input_size(const std::filesystem::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) fail(path, "cannot be opened: {}", last_error());
  if (S_ISDIR(status.st_mode)) fail(path, "is a folder, not a file");
  if (!S_ISREG(status.st_mode)) fail(path, "is a pipe or a device, not a regular file");
  if (status.st_size == 0) fail(path, "the file is empty");
  return static_cast<std::uint64_t>(status.st_size);
}

void check_expansion(const std::string& place, std::uint64_t packed, std::uint64_t unpacked) {
  if (unpacked <= std::max(kAlwaysUnpackedBytes, kMaxExpansion * packed)) return;
  fail(place,
       "it unpacks to over {} MiB and over {} times its size, which is the limit; if it is not "
       "corrupt, save it without compression",
       kAlwaysUnpackedBytes >> 20, kMaxExpansion);
}

MappedFile::MappedFile(const std::filesystem::path& path) : size_(input_size(path)) {
  const FileHandle file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail(path, "cannot be opened: {}", last_error());
  start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, ::fileno(file.get()), 0);
  if (start_ == MAP_FAILED) fail(path, "cannot be mapped into memory: {}", last_error());
}

MappedFile::~MappedFile() { ::munmap(start_, size_); }

}  // namespace gplvm::io
