#pragma once

#include <string_view>

namespace gplvm::io {

struct Cell {
  enum class Kind { number, missing, text };
  Kind kind;
  double value;  ///< NaN unless it is a number.
};

Cell parse_cell(std::string_view field, bool decimal_comma = false);

bool equal_ignoring_case(std::string_view left, std::string_view right);

/// True for text that was probably meant as a number, such as "1,5", "12%" or "3.2 kg".
bool resembles_number(std::string_view text);

}  // namespace gplvm::io
