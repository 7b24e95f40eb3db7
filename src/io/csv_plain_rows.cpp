#include "io/csv_plain_rows.hpp"

#include <fast_float/fast_float.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gplvm::io {

PlainRows::PlainRows(std::vector<char> numeric, char delimiter, NumberStyle style, int threads)
    : numeric_(std::move(numeric)),
      number_count_(std::ranges::count(numeric_, true)),
      text_count_(numeric_.size() - number_count_),
      delimiter_(delimiter),
      style_(style),
      threads_(threads > 0 ? threads : omp_get_max_threads()) {}

void PlainRows::convert(std::span<const std::string_view> lines) {
  constexpr std::size_t kBytesWorthThreads = 1 << 17;
  slots_.clear();
  std::ptrdiff_t rows = 0;
  std::size_t bytes = 0;
  for (const std::string_view line : lines) {
    // A shorter line is no row, and room for it would not be bounded by the text's size.
    slots_.push_back(line.size() >= numeric_.size() ? rows++ : -1);
    bytes += line.size();
  }
  numbers_.resize(rows * number_count_);
  texts_.resize(rows * text_count_);
#pragma omp parallel for num_threads(threads_) schedule(static) if (bytes >= kBytesWorthThreads)
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::ptrdiff_t& slot = slots_[i];
    if (slot >= 0 && !convert_line(lines[i], numbers_.data() + slot * number_count_,
                                   texts_.data() + slot * text_count_)) {
      slot = -1;
    }
  }
}

std::optional<PlainRows::Row> PlainRows::row(std::size_t line) const {
  if (slots_[line] < 0) return std::nullopt;
  return Row{std::span(numbers_).subspan(slots_[line] * number_count_, number_count_),
             std::span(texts_).subspan(slots_[line] * text_count_, text_count_)};
}

/// Leaves `rest` at the delimiter. Nothing if the field has quotes other than a pair around it.
std::optional<std::string_view> PlainRows::take_field(std::string_view& rest) const {
  std::string_view field = rest.substr(0, rest.find(delimiter_));
  rest.remove_prefix(field.size());
  while (field.starts_with(' ') || field.starts_with('\t')) field.remove_prefix(1);
  while (field.ends_with(' ') || field.ends_with('\t')) field.remove_suffix(1);
  if (field.size() > 1 && field.starts_with('"') && field.ends_with('"')) {
    field = field.substr(1, field.size() - 2);
  }
  const bool plain = std::ranges::none_of(field, [](char c) { return c == '"' || c == '\r'; });
  return plain ? std::optional(field) : std::nullopt;
}

bool PlainRows::convert_line(std::string_view line, double* numbers,
                             std::string_view* texts) const {
  const char point = style_.decimal_comma ? ',' : '.';
  const fast_float::parse_options format(fast_float::chars_format::general, point);
  const bool aligned = delimiter_ == ' ';
  bool filled = false;
  for (std::size_t i = 0; i < numeric_.size(); ++i) {
    if (i > 0 && line.empty()) return false;
    if (i > 0) line.remove_prefix(1);
    while (line.starts_with(' ')) line.remove_prefix(1);
    if (aligned && line.empty()) return false;
    if (numeric_[i] && delimiter_ != point) {
      const char* end = line.data() + line.size();
      const auto [stop, error] =
          fast_float::from_chars_advanced(line.data(), end, *numbers, format);
      if (error == std::errc() && (stop == end || *stop == delimiter_) && std::isfinite(*numbers)) {
        line = {stop, end};
        ++numbers;
        filled = true;
        continue;
      }
    }
    const std::optional<std::string_view> field = take_field(line);
    if (!field) return false;
    filled = filled || !field->empty();
    if (!numeric_[i]) {
      *texts++ = *field;
      continue;
    }
    const Cell cell = parse_common_cell(*field, style_.decimal_comma);
    if (cell.kind == Cell::Kind::text || std::isinf(cell.value)) return false;
    *numbers++ = cell.value;
  }
  while (aligned && line.starts_with(' ')) line.remove_prefix(1);
  return filled && line.empty();
}

}  // namespace gplvm::io
