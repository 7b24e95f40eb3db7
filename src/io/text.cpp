#include "io/text.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <strings.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "gplvm/error.hpp"

namespace gplvm::io {
namespace {

class Converter {
 public:
  Converter(const char* to, const char* from) : handle_(iconv_open(to, from)) {
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      throw Error(fmt::format("the C library cannot convert {} to {}", from, to));
    }
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() { iconv_close(handle_); }

  std::optional<std::string> operator()(std::string_view text) {
    std::string result(4 * text.size(), '\0');
    char* in = const_cast<char*>(text.data());  // iconv only reads it.
    char* out = result.data();
    std::size_t in_left = text.size();
    std::size_t out_left = result.size();
    if (iconv(handle_, &in, &in_left, &out, &out_left) != 0) return std::nullopt;
    return result.substr(0, result.size() - out_left);
  }

 private:
  iconv_t handle_;
};

/// Unicode's composed form, NFC. Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text, int further_options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | further_options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

}  // namespace

std::optional<std::string> to_utf32le(std::string_view utf8) {
  thread_local Converter convert("UTF-32LE", "UTF-8");
  if (utf8.find('\0') != std::string_view::npos) return std::nullopt;
  return convert(utf8);
}

std::optional<std::string> from_utf32le(std::string_view utf32) {
  thread_local Converter convert("UTF-8", "UTF-32LE");
  return convert(utf32);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  const bool is_utf8 = to_utf32le(text).has_value();
  std::string result = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool inside_character = is_utf8 && (byte & 0xC0U) == 0x80;
    if (result.size() > kLongest && !inside_character) return result + "...\"";
    if (byte < 0x20 || (byte >= 0x7F && !is_utf8)) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result + '"';
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() && strncasecmp(left.data(), right.data(), left.size()) == 0;
}

std::string name_key(std::string_view name) { return composed(trim(name), UTF8PROC_CASEFOLD); }

std::string id_key(std::string_view id) {
  id = trim(id);
  if (id.ends_with(".0") && parse_count(id.substr(0, id.size() - 2))) id.remove_suffix(2);
  const bool ascii = std::ranges::all_of(id, [](unsigned char c) { return c < 0x80; });
  return ascii ? std::string(id) : composed(id, 0);
}

}  // namespace gplvm::io
