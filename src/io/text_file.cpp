#include "io/text_file.hpp"

#include <algorithm>
#include <string_view>

#include "io/file.hpp"

namespace gplvm::io {

TextFile::TextFile(const std::filesystem::path& path) : name_(path.string()) {
  input_size(path);
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) fail(name_, "cannot be opened: {}", last_error());
}

std::span<char> TextFile::next_chunk() {
  // Small for a look at the start, then large enough to share between threads.
  constexpr std::uint64_t kFirstChunk = 1 << 16;
  constexpr std::uint64_t kLargestChunk = 1 << 21;
  buffer_.resize(std::clamp(bytes_read_, kFirstChunk, kLargestChunk));
  const int count = gzread(file_.get(), buffer_.data(), static_cast<unsigned>(buffer_.size()));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail(name_, "cannot be read: {}", last_error());
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_BUF_ERROR) fail(name_, "truncated: the gzip stream ends early");
  if (count < 0 || status != Z_OK) fail(name_, "corrupt: the gzip stream does not unpack");

  std::span<char> chunk(buffer_.data(), static_cast<std::size_t>(count));
  const bool at_start = bytes_read_ == 0;
  bytes_read_ += chunk.size();
  check_expansion(name_, static_cast<std::uint64_t>(gzoffset(file_.get())), bytes_read_);
  if (!at_start) return chunk;

  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string_view start = std::string_view(chunk.data(), chunk.size()).substr(0, 1024);
  if (start.find('\0') != std::string_view::npos) {
    fail(name_,
         "neither UTF-8 text nor a .npy array; save a spreadsheet or UTF-16 text as UTF-8 CSV, and "
         "unpack anything compressed except gzipped text");
  }
  return chunk.subspan(start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace gplvm::io
