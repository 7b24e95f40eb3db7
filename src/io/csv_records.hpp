#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm::io {

/// One row of delimited text, with its quoting undone.
struct Record {
  Index line = 1;                 ///< Where it starts.
  std::string text;               ///< All fields, end to end.
  std::vector<std::size_t> ends;  ///< Where each field ends in `text`.

  std::size_t size() const { return ends.size(); }
  std::string_view operator[](std::size_t field) const {
    const std::size_t start = field == 0 ? 0 : ends[field - 1];
    return {text.data() + start, ends[field] - start};
  }
};

/// Returns false to stop reading.
using RecordVisitor = std::function<bool(const Record&)>;

/// Streams the file through `visit`, leaving out the rows in which every field is empty.
void for_each_record(const std::filesystem::path& path, char delimiter, const RecordVisitor& visit);

/// "data.csv, line 7"
std::string line_place(const std::filesystem::path& path, Index line);

}  // namespace gplvm::io
