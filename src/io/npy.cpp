#include "io/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "io/file.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kCharacterBytes = 4;
constexpr std::size_t kLongestHeader = 1 << 16;

template <class Stored>
double decode(const char* bytes) {
  Stored value;
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

double decode_half(const char* bytes) {
  const auto bits = static_cast<int>(decode<std::uint16_t>(bytes));
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double value = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) value = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  return (bits >> 15) != 0 ? -value : value;
}

struct Decoder {
  std::string type;
  double (*read)(const char*);
};

template <class... Stored>
std::vector<Decoder> make_decoders() {
  return {
      {"b1", decode<std::uint8_t>}, {"f2", decode_half}, {npy_type<Stored>(), decode<Stored>}...};
}

const Decoder* find_decoder(std::string_view type) {
  static const std::vector<Decoder> decoders =
      make_decoders<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                    std::uint16_t, std::uint32_t, std::uint64_t, float, double, long double>();
  const auto found = std::ranges::find(decoders, type, &Decoder::type);
  return found == decoders.end() ? nullptr : &*found;
}

/// What follows 'key': in a Python dictionary that has no spaces; empty if the key is absent.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  const std::string pattern = fmt::format("'{}':", key);
  const std::size_t start = dictionary.find(pattern);
  return start == std::string_view::npos ? "" : dictionary.substr(start + pattern.size());
}

/// Removes a count from the front of `text`; negative if there is none.
Index take_count(std::string_view& text) {
  Index count = -1;
  const char* end = text.data() + text.size();
  text = {std::from_chars(text.data(), end, count).ptr, end};
  return count;
}

std::string shape_text(const Shape& shape) {
  std::string text = "(";
  for (const Index extent : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(extent);
  return text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace

std::string npy_header(std::string_view type, const Shape& shape) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPrefixBytes = kNpyMagic.size() + 4;
  std::string dictionary = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': {}, }}",
                                       type, shape_text(shape));
  dictionary.append(kAlignment - (kPrefixBytes + dictionary.size()) % kAlignment, ' ');
  dictionary.back() = '\n';
  const std::array<std::uint16_t, 2> version_and_length = {
      1, static_cast<std::uint16_t>(dictionary.size())};
  return std::string(kNpyMagic).append(bytes_of(version_and_length.data(), 2)) + dictionary;
}

std::string npy_text_array(std::string_view what, std::span<const std::string> values) {
  std::vector<std::string> items;
  std::size_t item_bytes = kCharacterBytes;
  for (const std::string& value : values) {
    auto item = to_utf32le(value);
    if (!item) throw InvalidArgument(fmt::format("{}: {} is not UTF-8 text", what, excerpt(value)));
    item_bytes = std::max(item_bytes, item->size());
    items.push_back(std::move(*item));
  }
  std::string array =
      npy_header(fmt::format("U{}", item_bytes / kCharacterBytes), {std::ssize(values)});
  for (const std::string& item : items) array.append(item).append(item_bytes - item.size(), '\0');
  return array;
}

NpyReader::NpyReader(std::string place, std::uint64_t size, Source source)
    : place_(std::move(place)), bytes_left_(size), source_(std::move(source)) {
  std::string prefix(kNpyMagic.size() + 2, '\0');
  read(prefix.data(), prefix.size());
  if (!prefix.starts_with(kNpyMagic)) fail(place_, "not a NumPy array: its signature is missing");
  const int version = static_cast<unsigned char>(prefix[kNpyMagic.size()]);
  if (version < 1 || version > 3) fail(place_, "unknown .npy format version {}", version);
  std::uint32_t length = 0;
  read(&length, version == 1 ? 2 : 4);
  if (length > kLongestHeader) fail(place_, "corrupt: the header claims {} bytes", length);
  std::string header(length, '\0');
  read(header.data(), length);
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  parse_header(header);
  check_size();
}

void NpyReader::parse_header(std::string_view header) {
  const auto expect = [&](bool holds) {
    if (!holds) fail(place_, "corrupt: the header {} is not understood", excerpt(header));
  };
  const std::string_view descr = after_key(header, "descr");
  if (descr.starts_with('[')) fail(place_, "the array has named fields; save a plain array");
  expect(descr.size() > 2 && descr[0] == '\'' && descr.find_first_of("<>|=") == 1);
  big_endian_ = descr[1] == '>';
  type_ = descr.substr(2, descr.find('\'', 2) - 2);
  const bool is_text = type_.starts_with('U');
  if (!is_text && find_decoder(type_) == nullptr) {
    fail(place_, "dtype {} does not hold real numbers", excerpt(type_));
  }
  std::string_view digits = std::string_view(type_).substr(1);
  const Index width = take_count(digits);
  expect(width > 0 && width <= std::numeric_limits<int>::max() && digits.empty());
  item_bytes_ = static_cast<std::size_t>(width) * (is_text ? kCharacterBytes : 1);

  const std::string_view order = after_key(header, "fortran_order");
  fortran_order_ = order.starts_with("True");
  expect(fortran_order_ || order.starts_with("False"));

  std::string_view shape = after_key(header, "shape");
  expect(shape.starts_with('('));
  shape.remove_prefix(1);
  while (!shape.starts_with(')')) {
    shape_.push_back(take_count(shape));
    expect(shape_.back() >= 0);
    if (shape.starts_with('L')) shape.remove_prefix(1);  // Python 2's long integers.
    if (shape.starts_with(',')) shape.remove_prefix(1);
  }
  fortran_order_ = fortran_order_ && shape_.size() > 1;
}

void NpyReader::check_size() {
  std::uint64_t bytes = item_bytes_;
  for (const Index extent : shape_) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      fail(place_, "corrupt: shape {} is impossibly large", shape_text(shape_));
    }
  }
  if (bytes != bytes_left_) {
    fail(place_, "{}: shape {} takes {} bytes, but {} follow the header",
         bytes > bytes_left_ ? "truncated" : "corrupt", shape_text(shape_), bytes, bytes_left_);
  }
  count_ = bytes / item_bytes_;
}

void NpyReader::require_dimensions(std::size_t fewest, std::size_t most) const {
  if (shape_.size() < fewest || shape_.size() > most) {
    fail(place_, "the array has shape {}, but it must have {} dimensions", shape_text(shape_),
         most);
  }
}

void NpyReader::read(void* destination, std::size_t bytes) {
  if (bytes > bytes_left_ || (bytes > 0 && source_(destination, bytes) != bytes)) {
    fail(place_, "truncated: the array ends early");
  }
  bytes_left_ -= bytes;
}

void NpyReader::check_end() {
  // An archive verifies its checksum only when a read reaches the end.
  char extra = 0;
  if (source_(&extra, 1) != 0) fail(place_, "corrupt: bytes follow the array");
}

template <class Visit>
void NpyReader::for_each_item(std::size_t word_bytes, const Visit& visit) {
  const std::size_t chunk_items = std::min(count_, (1U << 16U) / item_bytes_ + 1);
  std::vector<char> chunk(chunk_items * item_bytes_);
  const std::size_t rows = fortran_order_ ? shape_[0] : 1;
  for (std::size_t first = 0; first < count_; first += chunk_items) {
    const std::size_t items = std::min(chunk_items, count_ - first);
    read(chunk.data(), items * item_bytes_);
    for (std::size_t at = 0; big_endian_ && at < items * item_bytes_; at += word_bytes) {
      std::reverse(chunk.data() + at, chunk.data() + at + word_bytes);
    }
    for (std::size_t i = first; i < first + items; ++i) {
      visit(fortran_order_ ? i % rows * shape_[1] + i / rows : i,
            chunk.data() + (i - first) * item_bytes_);
    }
  }
  check_end();
}

template <class T>
std::vector<T> NpyReader::numbers() {
  const Decoder* decoder = find_decoder(type_);
  if (decoder == nullptr) fail(place_, "the array holds text, not numbers");
  std::vector<T> values(count_);
  if (is_stored_as<T>()) {
    read(values.data(), count_ * sizeof(T));
    check_end();
  } else {
    for_each_item(item_bytes_, [&](std::size_t index, const char* item) {
      values[index] = static_cast<T>(decoder->read(item));
    });
  }
  return values;
}

template std::vector<double> NpyReader::numbers();
template std::vector<float> NpyReader::numbers();
template std::vector<std::uint8_t> NpyReader::numbers();

std::vector<std::string> NpyReader::strings() {
  if (!type_.starts_with('U')) fail(place_, "the array holds numbers, not text");
  std::vector<std::string> values(count_);
  for_each_item(kCharacterBytes, [&](std::size_t index, const char* item) {
    const auto text = from_utf32le({item, item_bytes_});
    if (!text) fail(place_, "corrupt: element {} is not Unicode text", index);
    values[index] = text->substr(0, text->find('\0'));
  });
  return values;
}

}  // namespace gplvm::io
