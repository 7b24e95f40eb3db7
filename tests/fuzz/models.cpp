// Any bytes are a valid model or a FileError.
#include <zlib.h>

#include <cstdint>
#include <cstring>

#include "fuzz/memory_file.hpp"
#include "gplvm/io.hpp"

namespace gplvm::fuzz {
namespace {

template <class T>
std::size_t field(const std::string& bytes, std::size_t at) {
  T value = 0;
  if (at + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[at], sizeof value);
  return value;
}

/// Gives each stored entry of a zip archive its true checksum. Without this, nearly every change to
/// an array would be refused before the loader saw it. The offsets are those of the zip format.
void mend_checksums(std::string& zip) {
  constexpr std::string_view kDirectoryEntry = "PK\1\2";
  for (std::size_t at = zip.find(kDirectoryEntry); at != zip.npos && at + 46 <= zip.size();
       at = zip.find(kDirectoryEntry, at + 1)) {
    const std::size_t header = field<std::uint32_t>(zip, at + 42);
    const std::size_t start = header + 30 + field<std::uint16_t>(zip, header + 26) +
                              field<std::uint16_t>(zip, header + 28);
    const std::size_t size = field<std::uint32_t>(zip, at + 20);
    if (field<std::uint16_t>(zip, at + 10) != 0 || start + size > zip.size()) continue;
    const auto sum = static_cast<std::uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(zip.data()) + start, size));
    std::memcpy(&zip[at + 16], &sum, sizeof sum);
  }
}

void load(std::string bytes) {
  if (bytes.size() % 8 != 1) mend_checksums(bytes);
  const std::string path = memory_file(bytes);
  try {
    const Model model = load_model(path);
    require(std::ssize(model.median_latent_variance()) == model.inducing.cols &&
                !model.noise_in_data_units().empty() &&
                std::ssize(row_ids(model)) == model.latent_mean.rows,
            "the model's parts agree");
  } catch (const FileError& error) {
    require(std::string_view(error.what()).starts_with(path), "the error names the file");
  }
}

}  // namespace
}  // namespace gplvm::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gplvm::fuzz::load({reinterpret_cast<const char*>(data), size});
  return 0;
}
