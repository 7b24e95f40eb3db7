#include "io/sparse_entries.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "io/csv_records.hpp"
#include "io/file.hpp"

namespace gplvm::io {

SparseMatrix assemble(const std::filesystem::path& path, std::vector<Entry> entries, Index rows,
                      Index cols, const std::function<std::string(Position)>& describe) {
  if (cols > std::numeric_limits<std::int32_t>::max()) fail(path, "{} columns are too many", cols);
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::tuple(entry.position.row, entry.position.column, entry.line);
  });
  const auto repeat = std::ranges::adjacent_find(entries, {}, [](const Entry& entry) {
    return std::pair(entry.position.row, entry.position.column);
  });
  if (repeat != entries.end()) {
    fail(line_place(path, repeat[1].line),
         "{} already have an entry, on line {}; keep one of the two", describe(repeat->position),
         repeat->line);
  }

  SparseMatrix matrix{.cols = cols, .row_starts = std::vector<Index>(rows + 1)};
  matrix.columns.reserve(entries.size());
  matrix.values.reserve(entries.size());
  for (const Entry& entry : entries) {
    ++matrix.row_starts[entry.position.row + 1];
    matrix.columns.push_back(static_cast<std::int32_t>(entry.position.column));
    matrix.values.push_back(entry.value);
  }
  std::partial_sum(matrix.row_starts.begin(), matrix.row_starts.end(), matrix.row_starts.begin());
  return matrix;
}

Table own_table(SparseMatrix matrix) {
  const auto storage = std::make_shared<const SparseMatrix>(std::move(matrix));
  return {.data = storage->view(), .storage = storage};
}

Table own_table(SparseTable triples) {
  Table table = own_table(std::move(triples.data));
  table.column_names = std::move(triples.column_names);
  table.labels.push_back(std::move(triples.row_ids));
  return table;
}

}  // namespace gplvm::io
