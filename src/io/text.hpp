#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gplvm::io {

/// Nothing unless the text is valid UTF-8 without NUL, which NumPy takes for padding.
std::optional<std::string> to_utf32le(std::string_view utf8);
/// Nothing unless the text is valid UTF-32.
std::optional<std::string> from_utf32le(std::string_view utf32);

/// A file's text as a message may show it: quoted, short, and without control characters.
std::string excerpt(std::string_view text);

}  // namespace gplvm::io
