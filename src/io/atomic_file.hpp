#pragma once

#include <dirent.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/file.hpp"

namespace gplvm::io {

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};
using FolderHandle = std::unique_ptr<DIR, CloseFolder>;

/// A temporary file that takes the place of `path` on commit, and is removed otherwise. It lies in
/// a hidden folder beside `path`, which its writer keeps locked. So the next writer of `path` can
/// tell what a killed process left behind, and removes it.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);

  /// Throws if the disk has fewer bytes free.
  void require_space(double bytes) const;
  void write(std::string_view bytes);
  /// For a library that does its own writing.
  std::filesystem::path temporary() const { return folder_.path / "part"; }
  void commit();

 private:
  struct Folder {
    Folder() = default;
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();

    FolderHandle lock;
    std::filesystem::path path;
  };

  void require(bool succeeded) const;

  std::string name_;
  std::filesystem::path target_;
  Folder folder_;
  FileHandle file_;
};

}  // namespace gplvm::io
