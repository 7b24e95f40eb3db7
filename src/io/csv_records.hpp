#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gplvm/io.hpp"

namespace gplvm::io {

/// One row of delimited text, with its quoting undone.
struct Record {
  Index line = 1;                 ///< Where it starts.
  std::string text;               ///< All fields, end to end.
  std::vector<std::size_t> ends;  ///< Where each field ends in `text`.

  std::size_t size() const { return ends.size(); }
  /// Whether every field is empty.
  bool is_bare() const { return text.empty(); }
  std::string_view operator[](std::size_t field) const {
    const std::size_t start = field == 0 ? 0 : ends[field - 1];
    return {text.data() + start, ends[field] - start};
  }
};

struct Dialect {
  char delimiter = ',';  ///< A space stands for any run of spaces and tabs.
  bool quotes = true;    ///< As in RFC 4180. Otherwise a quote is text.
  std::vector<LineRange> ignored;
};

struct QuoteError : FileError {
  QuoteError(const std::string& message, Index first_line) : FileError(message), line(first_line) {}
  Index line;
};

/// Returns false to stop reading.
using RecordVisitor = std::function<bool(const Record&)>;

/// Lets a reader deal with whole lines itself.
struct LineShortcut {
  /// Shows the next lines, without their line ends. Left empty, there is no shortcut.
  std::function<void(std::span<const std::string_view>)> prepare;
  /// Offers the i-th of them, which starts a row, in its turn. Returns false to have it parsed.
  std::function<bool(std::size_t i, Index line)> take;
};

/// Streams the file through `visit`, leaving out blank lines.
void for_each_record(const std::filesystem::path& path, const Dialect& dialect,
                     const RecordVisitor& visit, const LineShortcut& shortcut = {});

/// "data.csv, line 7"
std::string line_place(const std::filesystem::path& path, Index line);

}  // namespace gplvm::io
