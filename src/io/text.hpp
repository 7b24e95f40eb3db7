#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "gplvm/matrix.hpp"

namespace gplvm::io {

/// Nothing unless the text is valid UTF-8 without NUL, which NumPy takes for padding.
std::optional<std::string> to_utf32le(std::string_view utf8);
/// Nothing unless the text is valid UTF-32.
std::optional<std::string> from_utf32le(std::string_view utf32);

/// A file's text as a message may show it: quoted, short, and without control characters.
std::string excerpt(std::string_view text);

inline std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Nothing unless all of the text is a whole number from 0 up.
inline std::optional<Index> parse_count(std::string_view text) {
  Index count = -1;
  const char* end = text.data() + text.size();
  const bool whole = std::from_chars(text.data(), end, count).ptr == end;
  return whole && count >= 0 ? std::optional(count) : std::nullopt;
}

/// For ASCII letters.
bool equal_ignoring_case(std::string_view left, std::string_view right);

/// Equal for names that differ only in letter case, outer spaces or how an accent is encoded.
std::string name_key(std::string_view name);

/// Equal for ids that differ only in outer spaces or how an accent is encoded, and for 7 and the
/// 7.0 that pandas makes of it.
std::string id_key(std::string_view id);

}  // namespace gplvm::io
