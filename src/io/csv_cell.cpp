#include "io/csv_cell.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "io/text.hpp"

namespace gplvm::io {
namespace {

using namespace std::string_view_literals;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr std::array kMissing = {"NA"sv, "N/A"sv, "#N/A"sv, "<NA>"sv, "null"sv};
/// What people and spreadsheets put in and around numbers.
constexpr std::array kDecorations = {
    " "sv, ","sv, "."sv, "'"sv, "%"sv, "("sv, ")"sv, "$"sv,      "€"sv,      "£"sv,     "¥"sv,
    "’"sv, "−"sv, "–"sv, "<"sv, ">"sv, "="sv, "~"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv};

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

/// The rarer spellings of a number as take_number reads them, or empty.
std::string respelled(std::string_view text, NumberStyle style) {
  constexpr std::string_view kMinus = "−";
  const bool minus = text.starts_with(kMinus);
  std::string plain(minus ? "-" : "");
  plain += text.substr(minus ? kMinus.size() : 0);
  const char mark = style.decimal_comma ? '.' : ',';
  const bool grouped = style.thousands && groups_thousands(plain, mark);
  if (grouped) std::erase(plain, mark);
  return minus || grouped ? plain : "";
}

bool is_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && text.find_first_of("=+-@") == start &&
         !std::isfinite(parse_cell(text).value);
}

}  // namespace

Cell parse_common_cell(std::string_view field, bool decimal_comma) noexcept {
  field = trim(field);
  double value = kNaN;
  if (take_number(field, decimal_comma, value).empty()) {
    return {std::isnan(value) ? Cell::Kind::missing : Cell::Kind::number, value};
  }
  const bool missing = std::ranges::any_of(
      kMissing, [&](std::string_view word) { return equal_ignoring_case(word, field); });
  return {missing ? Cell::Kind::missing : Cell::Kind::text, kNaN};
}

Cell parse_cell(std::string_view field, NumberStyle style) {
  const Cell cell = parse_common_cell(field, style.decimal_comma);
  if (cell.kind != Cell::Kind::text) return cell;
  const Cell rare = parse_common_cell(respelled(trim(field), style), style.decimal_comma);
  return rare.kind == Cell::Kind::number ? rare : cell;
}

bool groups_thousands(std::string_view text, char mark) {
  const auto take_digits = [&] {
    const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(count);
    return count;
  };
  text = trim(text);
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('0')) return false;
  const std::size_t leading = take_digits();
  if (leading < 1 || leading > 3 || !text.starts_with(mark)) return false;
  while (text.starts_with(mark)) {
    text.remove_prefix(1);
    if (take_digits() != 3) return false;
  }
  if (text.starts_with(mark == '.' ? ',' : '.')) text.remove_prefix(1);
  take_digits();
  return text.empty();
}

std::string guard_formula(std::string_view text) {
  return std::string(is_formula(text) ? "'" : "").append(text);
}

std::string_view unguard_formula(std::string_view text) {
  return text.starts_with('\'') && is_formula(text.substr(1)) ? text.substr(1) : text;
}

bool resembles_number(std::string_view text) {
  constexpr std::size_t kLongest = 64;
  text = trim(text);
  if (text.size() > kLongest) return false;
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
