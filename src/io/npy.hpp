// NumPy's array format, versions 1.0 to 3.0, whether in a file or inside an archive.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

using Shape = std::vector<Index>;

/// The dtype without its byte order, such as "f8".
template <class T>
std::string npy_type() {
  const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  return kind + std::to_string(sizeof(T));
}

template <class T>
std::string_view bytes_of(const T* values, std::size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

/// What precedes the values of a little-endian array in C order.
std::string npy_header(std::string_view type, const Shape& shape);

/// A whole unicode vector. Throws InvalidArgument, naming `what`, if the text is not UTF-8.
std::string npy_text_array(std::string_view what, std::span<const std::string> values);

class NpyReader {
 public:
  /// Returns how many bytes it gave, which is fewer than asked for only at the end.
  using Source = std::function<std::size_t(void* destination, std::size_t bytes)>;

  /// Reads the header and checks it against `size`, so that a false shape allocates nothing.
  NpyReader(std::string place, std::uint64_t size, Source source);

  const std::string& type() const { return type_; }
  const Shape& shape() const { return shape_; }
  /// Whether the bytes after the header are the values, as T and in C order.
  template <class T>
  bool is_stored_as() const {
    return type_ == npy_type<T>() && (!big_endian_ || sizeof(T) == 1) && !fortran_order_;
  }
  void require_dimensions(std::size_t fewest, std::size_t most) const;

  /// The values of an array of at most two dimensions, in C order. Call one of these, once.
  template <class T>
  std::vector<T> numbers();
  std::vector<std::string> strings();

 private:
  void read(void* destination, std::size_t bytes);
  void parse_header(std::string_view header);
  void check_size();
  void check_end();
  /// Hands over each item in native byte order, with its index in C order.
  template <class Visit>
  void for_each_item(std::size_t word_bytes, const Visit& visit);

  std::string place_;
  std::uint64_t bytes_left_;
  Source source_;
  std::string type_;
  Shape shape_;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  std::size_t item_bytes_ = 0;
  std::size_t count_ = 0;
};

}  // namespace gplvm::io
