#pragma once

#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace gplvm::io {

/// The bytes of a text file, gzipped or not, after its byte-order mark.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path);

  /// Empty at the end of the file. Valid until the next call.
  std::span<char> next_chunk();

 private:
  struct Close {
    void operator()(gzFile file) const { gzclose(file); }
  };

  std::string name_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::string buffer_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace gplvm::io
