#include "io/npz.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace gplvm::io {
namespace {

std::string entry_name(const std::string& array) { return array + ".npy"; }

ZipHandle open_zip(const std::filesystem::path& path, int flags, const std::string& place,
                   std::string_view failure) {
  int code = 0;
  ZipHandle archive(zip_open(path.c_str(), flags, &code));
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail(place, "{}: {}", failure, reason);
}

}  // namespace

NpzWriter::NpzWriter(const std::filesystem::path& path)
    : name_(path.string()),
      file_(path),
      archive_(open_zip(file_.temporary(), ZIP_CREATE | ZIP_TRUNCATE, name_, "cannot be written")) {
}

void NpzWriter::add(const std::string& name, std::string npy_bytes, std::string_view borrowed) {
  const std::string& bytes = entries_.emplace_back(std::move(npy_bytes));
  const auto fragment = [](std::string_view part) {  // libzip only reads it.
    return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(part.data())),
                                 part.size()};
  };
  const std::array parts = {fragment(bytes), fragment(borrowed)};
  zip_source_t* source =
      zip_source_buffer_fragment(archive_.get(), parts.data(), borrowed.empty() ? 1 : 2, 0);
  require(source != nullptr);
  const zip_int64_t index = zip_file_add(archive_.get(), entry_name(name).c_str(), source, 0);
  if (index < 0) zip_source_free(source);
  require(index >= 0);
  // No compression and a fixed date, so that the bytes depend on neither zlib nor the clock.
  constexpr zip_uint16_t kNoon = 12 << 11;
  constexpr zip_uint16_t kJanuaryFirst1980 = (1 << 5) | 1;
  require(zip_set_file_compression(archive_.get(), index, ZIP_CM_STORE, 0) == 0);
  require(zip_file_set_dostime(archive_.get(), index, kNoon, kJanuaryFirst1980, 0) == 0);
}

void NpzWriter::commit() {
  require(zip_close(archive_.get()) == 0);
  static_cast<void>(archive_.release());  // zip_close has freed it.
  file_.commit();
}

void NpzWriter::require(bool succeeded) const {
  if (!succeeded) fail(name_, "cannot be written: {}", zip_strerror(archive_.get()));
}

NpzReader::NpzReader(const std::filesystem::path& path) : name_(path.string()) {
  const MappedFile file(path);
  size_ = file.bytes().size();
  if (!file.bytes().starts_with("PK")) fail(name_, "not a .npz archive");
  archive_ = open_zip(path, ZIP_RDONLY, name_, "the archive is truncated or corrupt");
}

bool NpzReader::contains(const std::string& name) const {
  return zip_name_locate(archive_.get(), entry_name(name).c_str(), 0) >= 0;
}

NpyReader NpzReader::open(const std::string& name) const {
  const std::string place = this->place(name);
  const std::string entry = entry_name(name);
  zip_stat_t status;
  if (zip_stat(archive_.get(), entry.c_str(), 0, &status) != 0) {
    fail(name_, "the array {} is missing", name);
  }
  if (status.comp_method == ZIP_CM_STORE && status.size > size_) {
    fail(place, "corrupt: it claims {} bytes in an archive of {}", status.size, size_);
  }
  unpacked_ += std::min(status.size, std::numeric_limits<std::uint64_t>::max() - unpacked_);
  check_expansion(name_, size_, unpacked_);
  zip_file_t* opened = zip_fopen(archive_.get(), entry.c_str(), 0);
  if (opened == nullptr) fail(place, "corrupt: {}", zip_strerror(archive_.get()));
  const std::shared_ptr<zip_file_t> file(opened, zip_fclose);
  return {place, status.size, [file, place](void* destination, std::size_t bytes) {
            const zip_int64_t count = zip_fread(file.get(), destination, bytes);
            if (count < 0) fail(place, "corrupt: {}", zip_file_strerror(file.get()));
            return static_cast<std::size_t>(count);
          }};
}

}  // namespace gplvm::io
