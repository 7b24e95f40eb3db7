// 10x Genomics' counts: a Matrix Market file of genes x cells, beside lists of both.
#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "io/csv_records.hpp"
#include "io/csv_sample.hpp"
#include "io/file.hpp"
#include "io/readers.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

namespace fs = std::filesystem;

/// What precedes "matrix.mtx" in a name. Archives such as GEO put the sample there.
std::optional<std::string> prefix_of(const fs::path& matrix) {
  const std::string name = matrix.filename();
  for (const std::string_view end : {"matrix.mtx", "matrix.mtx.gz"}) {
    if (name.ends_with(end)) return name.substr(0, name.size() - end.size());
  }
  return std::nullopt;
}

std::optional<fs::path> find_list(const fs::path& matrix,
                                  std::initializer_list<const char*> names) {
  const std::optional<std::string> prefix = prefix_of(matrix);
  if (!prefix) return std::nullopt;
  for (const char* name : names) {
    for (const char* extension : {".tsv", ".tsv.gz"}) {
      const fs::path path = matrix.parent_path() / (*prefix + name + extension);
      std::error_code unreadable;
      if (fs::exists(path, unreadable)) return path;
    }
  }
  return std::nullopt;
}

std::optional<fs::path> find_barcodes(const fs::path& matrix) {
  return find_list(matrix, {"barcodes"});
}

std::optional<fs::path> find_features(const fs::path& matrix) {
  return find_list(matrix, {"features", "genes"});  // The latter before Cell Ranger 3.
}

fs::path find_matrix(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    // macOS leaves a hidden "._" file beside each real one.
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (!hidden && prefix_of(entry->path())) found.push_back(entry->path());
  }
  if (error) fail(folder, "cannot be opened: {}", error.message());
  if (found.empty())
    fail(folder, "is a folder, but not 10x's: it has no matrix.mtx or matrix.mtx.gz");
  if (found.size() > 1) {
    fail(folder, "the folder has {} matrices; give the path of one, such as {}", found.size(),
         std::ranges::min(found).string());
  }
  return found.front();
}

/// Field `wanted` of each line, or the last where there are fewer.
std::vector<std::string> read_list(const fs::path& path, std::size_t wanted, Index count,
                                   std::string_view axis) {
  std::vector<std::string> items;
  // R and spreadsheets save these lists with their own delimiters. A space belongs to the name.
  const char delimiter = take_sample(path, {}).delimiter;
  for_each_record(path, {.delimiter = delimiter == ' ' ? '\t' : delimiter},
                  [&](const Record& record) {
                    if (record.is_bare()) return true;
                    const std::string_view item = record[std::min(wanted, record.size() - 1)];
                    if (!to_utf32le(item)) {
                      fail(line_place(path, record.line), "{} is not UTF-8 text", excerpt(item));
                    }
                    items.emplace_back(item);
                    return true;
                  });
  if (std::ssize(items) != count) {
    fail(path, "it has {} lines, but the matrix has {} {}; it needs one for each, and no header",
         items.size(), count, axis);
  }
  return items;
}

}  // namespace

bool is_tenx(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable) || (find_barcodes(path) && find_features(path));
}

Table read_tenx(const fs::path& path, const ReadOptions& options) {
  if (options.transpose) fail(path, "--transpose does not apply: 10x's cells always become rows");
  std::error_code unreadable;
  const fs::path matrix = fs::is_directory(path, unreadable) ? find_matrix(path) : path;
  const std::optional<fs::path> barcodes = find_barcodes(matrix);
  const std::optional<fs::path> features = find_features(matrix);
  if (!barcodes || !features) {
    fail(path, "the 10x folder has no {}{}.tsv or .tsv.gz", *prefix_of(matrix),
         barcodes ? "features" : "barcodes");
  }
  Table table = read_matrix_market(matrix, {.absent_is_zero = options.absent_is_zero.value_or(true),
                                            .transpose = true,
                                            .allow_missing = options.allow_missing});
  table.column_names = read_list(*features, 1, table.cols(), "rows");
  table.labels.push_back({"barcode", read_list(*barcodes, 0, table.rows(), "columns")});
  return table;
}

}  // namespace gplvm::io
