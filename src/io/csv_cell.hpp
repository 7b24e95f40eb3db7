#pragma once

#include <string>
#include <string_view>

namespace gplvm::io {

struct Cell {
  enum class Kind { number, missing, text };
  Kind kind;
  double value;  ///< NaN unless it is a number.
};

struct NumberStyle {
  bool decimal_comma = false;
  bool thousands = false;  ///< Whether the other of point and comma may group digits in threes.
};

Cell parse_cell(std::string_view field, NumberStyle style = {});
/// Takes grouped digits and the typographic minus for text, and so needs no memory.
Cell parse_common_cell(std::string_view field, bool decimal_comma) noexcept;

/// True for "1,234" and "-12,345.6" if `mark` is the comma.
bool groups_thousands(std::string_view text, char mark);

/// True for text that was probably meant as a number, such as "1,5", "12%" or "3.2 kg".
bool resembles_number(std::string_view text);

/// Puts ' before text that a spreadsheet would run as a formula, quoted or not. "-1" is harmless.
std::string guard_formula(std::string_view text);
std::string_view unguard_formula(std::string_view text);

}  // namespace gplvm::io
