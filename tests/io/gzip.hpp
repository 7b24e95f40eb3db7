#pragma once

#include <zlib.h>

#include <string>
#include <string_view>

namespace gplvm::test {

inline std::string put_gzipped(const std::string& name, std::string_view bytes) {
  gzFile file = gzopen(name.c_str(), "wb");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
  return name;
}

}  // namespace gplvm::test
