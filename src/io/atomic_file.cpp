#include "io/atomic_file.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <system_error>

#include "gplvm/io.hpp"

namespace gplvm {
namespace io {
namespace {

namespace fs = std::filesystem;

/// Null if another process holds the lock, or the file system has no locks.
FolderHandle try_lock(const fs::path& path) {
  FolderHandle folder(::opendir(path.c_str()));
  if (folder && ::flock(::dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0) folder.reset();
  return folder;
}

void remove_abandoned(const fs::path& parent, const std::string& prefix) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(prefix)) continue;
    // An empty folder may be one that its writer has yet to lock.
    if (fs::is_empty(entry->path(), error)) continue;
    if (const FolderHandle lock = try_lock(entry->path())) fs::remove_all(entry->path(), error);
  }
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path) : name_(path.string()) {
  // Resolved, so that a symbolic link is written through and not replaced.
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail(name_, "cannot be written: {}", error.message());
  if (!target_.has_filename()) fail(name_, "cannot be written: it has no file name");
  struct stat status {};
  if (::stat(target_.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail(name_, "is a folder, not a file");
    if (!S_ISREG(status.st_mode)) fail(name_, "is a pipe or a device, not a regular file");
    require(::access(target_.c_str(), W_OK) == 0);
  }
  // A hash, because the name itself may be as long as a name can be.
  const std::string prefix =
      fmt::format(".gplvm-{:016x}-", std::hash<std::string>()(target_.filename().string()));
  remove_abandoned(target_.parent_path(), prefix);
  std::string folder = target_.parent_path() / (prefix + "XXXXXX");
  require(::mkdtemp(folder.data()) != nullptr);
  folder_.path = folder;
  folder_.lock = try_lock(folder_.path);
  file_.reset(std::fopen(temporary().c_str(), "wbxe"));
  require(file_ != nullptr);
}

AtomicFile::Folder::~Folder() {
  std::error_code ignored;
  if (!path.empty()) fs::remove_all(path, ignored);
}

void AtomicFile::require_space(double bytes) const {
  std::error_code error;
  const fs::space_info space = fs::space(folder_.path, error);
  // Some network file systems report no size at all.
  if (error || space.capacity == 0 || bytes <= static_cast<double>(space.free)) return;
  fail(name_, "cannot be written: it takes at least {:.3g} GB, and the disk has {:.3g} GB free",
       bytes / 1e9, static_cast<double>(space.free) / 1e9);
}

void AtomicFile::write(std::string_view bytes) {
  require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void AtomicFile::commit() {
  require(std::fclose(file_.release()) == 0);
  // Opened again because a library may have put another file under the temporary name.
  file_.reset(std::fopen(temporary().c_str(), "r+be"));
  require(file_ != nullptr);
  const int descriptor = ::fileno(file_.get());
  struct stat old {};
  // Unchecked: a file system without permissions is no reason to lose the result.
  if (::stat(target_.c_str(), &old) == 0) ::fchmod(descriptor, old.st_mode & ACCESSPERMS);
  require(::fsync(descriptor) == 0);
  require(std::rename(temporary().c_str(), target_.c_str()) == 0);
  // So that the new name outlasts a power cut. Unchecked: either file is whole.
  const FolderHandle parent(::opendir(target_.parent_path().c_str()));
  if (parent) ::fsync(::dirfd(parent.get()));
}

void AtomicFile::require(bool succeeded) const {
  if (!succeeded) fail(name_, "cannot be written: {}", last_error());
}

}  // namespace io

void check_writable(const std::filesystem::path& path) { const io::AtomicFile trial(path); }

}  // namespace gplvm
