#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "gplvm/io.hpp"

namespace gplvm::io {

struct Entry {
  Position position;
  double value;
  Index line;
};

/// Sorts a file's entries into compressed rows. Two at one position are an error, which calls the
/// position what `describe` returns.
SparseMatrix assemble(const std::filesystem::path& path, std::vector<Entry> entries, Index rows,
                      Index cols, const std::function<std::string(Position)>& describe);

/// A table that owns the matrix.
Table own_table(SparseMatrix matrix);
Table own_table(SparseTable triples);

}  // namespace gplvm::io
