#include "io/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "gplvm/io.hpp"

namespace gplvm {
namespace io {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

/// Pipes cannot be read twice, and a device must never be replaced by a rename.
void require_regular(const std::string& name, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) fail(name, "is a folder, not a file");
  if (!S_ISREG(status.st_mode)) fail(name, "is a pipe or a device, not a regular file");
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) {
    require_regular(name_, status);
    file_.reset(std::fopen(path.c_str(), "rbe"));
  }
  if (!file_) fail(name_, "cannot be opened: {}", last_error());
  size_ = static_cast<std::uint64_t>(status.st_size);
  if (size_ == 0) fail(name_, "the file is empty");
}

std::size_t InputFile::read(void* destination, std::size_t bytes) {
  const std::size_t count = std::fread(destination, 1, bytes, file_.get());
  if (std::ferror(file_.get()) != 0) fail(name_, "cannot be read: {}", last_error());
  return count;
}

std::string InputFile::read(std::size_t bytes) {
  std::string text(bytes, '\0');
  text.resize(read(text.data(), bytes));
  return text;
}

AtomicFile::AtomicFile(const std::filesystem::path& path) : name_(path.string()) {
  // Resolved, so that a symbolic link is written through and not replaced.
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) fail(name_, "cannot be written: {}", error.message());
  if (!target_.has_filename()) fail(name_, "cannot be written: it has no file name");
  struct stat status {};
  if (::stat(target_.c_str(), &status) == 0) {
    require_regular(name_, status);
    require(::access(target_.c_str(), W_OK) == 0);
  }
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".gplvm-{:08x}{:08x}.tmp", random(), random());
  file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
  require(file_ != nullptr);
}

AtomicFile::~AtomicFile() { ::unlink(temporary_.c_str()); }

void AtomicFile::write(std::string_view bytes) {
  require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void AtomicFile::commit() {
  require(std::fclose(file_.release()) == 0);
  // Opened again because a library may have put another file under the temporary name.
  file_.reset(std::fopen(temporary_.c_str(), "r+be"));
  require(file_ != nullptr);
  const int descriptor = ::fileno(file_.get());
  struct stat old {};
  // Unchecked: a file system without permissions is no reason to lose the result.
  if (::stat(target_.c_str(), &old) == 0) ::fchmod(descriptor, old.st_mode & ACCESSPERMS);
  require(::fsync(descriptor) == 0);
  require(std::rename(temporary_.c_str(), target_.c_str()) == 0);
}

void AtomicFile::require(bool succeeded) const {
  if (!succeeded) fail(name_, "cannot be written: {}", last_error());
}

}  // namespace io

void check_writable(const std::filesystem::path& path) { const io::AtomicFile trial(path); }

}  // namespace gplvm
