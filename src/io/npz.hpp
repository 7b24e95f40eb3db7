// NumPy's .npz: a zip archive with one .npy entry per array.
#pragma once

#include <zip.h>

#include <deque>
#include <filesystem>
#include <memory>
#include <string>

#include "io/atomic_file.hpp"
#include "io/npy.hpp"

namespace gplvm::io {

struct DiscardZip {
  void operator()(zip_t* archive) const { zip_discard(archive); }
};
using ZipHandle = std::unique_ptr<zip_t, DiscardZip>;

class NpzWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path);
  /// The entry is `npy_bytes` and then `borrowed`, which must stay as it is until commit.
  void add(const std::string& name, std::string npy_bytes, std::string_view borrowed = {});
  void commit();

 private:
  void require(bool succeeded) const;

  std::string name_;
  AtomicFile file_;
  std::deque<std::string> entries_;  // libzip reads them only at commit.
  ZipHandle archive_;
};

class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path);
  bool contains(const std::string& name) const;
  /// "m.npz, array scale"
  std::string place(const std::string& name) const { return name_ + ", array " + name; }
  /// The result must not outlive this reader.
  NpyReader open(const std::string& name) const;

 private:
  std::string name_;
  std::uint64_t size_ = 0;
  mutable std::uint64_t unpacked_ = 0;  // Summed, because entries can share their packed bytes.
  ZipHandle archive_;
};

}  // namespace gplvm::io
