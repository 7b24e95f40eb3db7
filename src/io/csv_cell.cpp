#include "io/csv_cell.hpp"

#include <fast_float/fast_float.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

namespace gplvm::io {
namespace {

using namespace std::string_view_literals;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr std::array kMissing = {"NA"sv, "N/A"sv, "#N/A"sv, "<NA>"sv, "null"sv};
/// What people and spreadsheets put in and around numbers.
constexpr std::array kDecorations = {
    " "sv, ","sv, "."sv, "'"sv, "%"sv, "("sv, ")"sv, "$"sv,      "€"sv,      "£"sv,     "¥"sv,
    "’"sv, "−"sv, "–"sv, "<"sv, ">"sv, "="sv, "~"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv};

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Reads the number that `text` starts with, and returns what follows it.
std::string_view take_number(std::string_view text, bool decimal_comma, double& value) {
  const char* end = text.data() + text.size();
  const bool plus = text.starts_with('+') && !text.starts_with("+-");
  const fast_float::parse_options format(fast_float::chars_format::general,
                                         decimal_comma ? ',' : '.');
  const auto result =
      fast_float::from_chars_advanced(text.data() + (plus ? 1 : 0), end, value, format);
  return result.ec == std::errc::invalid_argument ? text : std::string_view(result.ptr, end);
}

}  // namespace

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() && strncasecmp(left.data(), right.data(), left.size()) == 0;
}

Cell parse_cell(std::string_view field, bool decimal_comma) {
  field = trim(field);
  double value = kNaN;
  if (take_number(field, decimal_comma, value).empty()) {
    return {std::isnan(value) ? Cell::Kind::missing : Cell::Kind::number, value};
  }
  const bool missing = std::ranges::any_of(
      kMissing, [&](std::string_view word) { return equal_ignoring_case(word, field); });
  return {missing ? Cell::Kind::missing : Cell::Kind::text, kNaN};
}

bool resembles_number(std::string_view text) {
  text = trim(text);
  for (const bool decimal_comma : {false, true}) {
    // A number with a unit. "35_01" and "2020-01-31" start with numbers too, but are names.
    double value = kNaN;
    const std::string_view rest = take_number(text, decimal_comma, value);
    const std::string_view number = text.substr(0, text.size() - rest.size());
    const bool fraction = number.find_first_of(".,") != std::string_view::npos;
    if (std::isfinite(value) && (fraction || rest.starts_with(' '))) return true;
  }
  std::string bare;
  while (!text.empty()) {
    const auto* decoration = std::ranges::find_if(
        kDecorations, [&](std::string_view mark) { return text.starts_with(mark); });
    if (decoration == kDecorations.end()) bare += text.front();
    text.remove_prefix(decoration == kDecorations.end() ? 1 : decoration->size());
  }
  if (bare.ends_with('-')) bare.pop_back();  // An accountant's minus.
  return std::isfinite(parse_cell(bare).value);
}

}  // namespace gplvm::io
