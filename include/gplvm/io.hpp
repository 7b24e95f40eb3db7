// Tables and models in files. Whatever is wrong with a file is a FileError that names the file, the
// place and the cause. Every file is replaced atomically: a failure leaves the old one as it was.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gplvm/data.hpp"
#include "gplvm/error.hpp"
#include "gplvm/export.hpp"
#include "gplvm/model.hpp"
#include "gplvm/predict.hpp"

namespace gplvm {

/// The version that save_model writes, and the newest that load_model reads.
inline constexpr int kModelFormatVersion = 1;

struct Table {
  DataView data;
  std::vector<std::string> column_names;  ///< One per column of `data`, or none.
  std::vector<LabelColumn> labels;        ///< Each with one value per row.
  std::shared_ptr<const void> storage;    ///< Keeps `data` alive. Null if the caller owns it.

  Index rows() const {
    return std::visit([](const auto& view) { return view.rows; }, data);
  }
  Index cols() const {
    return std::visit([](const auto& view) { return view.cols; }, data);
  }
};

/// What is unset is inferred. Where a file is ambiguous, the error names the member that settles
/// it, spelled as the command-line flag.
struct CsvOptions {
  std::optional<char> delimiter;    ///< Unset: tab, semicolon or comma.
  std::optional<bool> header;       ///< Whether the first row names the columns.
  bool decimal_comma = false;       ///< Numbers are written as 1,5.
  std::vector<std::string> labels;  ///< Further label columns, by name or by number from 1.

  bool operator==(const CsvOptions&) const = default;
};

struct ReadOptions {
  CsvOptions csv;
  bool allow_missing = true;  ///< Missing values become NaN; otherwise the first is an error.
  /// Names of columns that are labels, if the file has them.
  std::vector<std::string> known_labels;
};

/// Reads a .npy array or UTF-8 delimited text. Arrays of float32 and uint8 keep their type, and all
/// else becomes float64. Infinite values are refused.
GPLVM_API Table read_table(const std::filesystem::path& path, const ReadOptions& options = {});

/// For delimited text in which each line names one entry by the ids of its row and its column. Ids
/// are compared as text.
struct EntryOptions {
  /// Where the row id, the column id and, in triples, the value are: by name or by number from 1.
  /// Empty takes the file's first columns. Its other columns are ignored.
  std::vector<std::string> fields;
  CsvOptions csv;  ///< Without `labels`.
  /// The distinct ids that may occur, in the order of their rows or columns. Empty takes the file's
  /// own, in the order in which they first appear.
  std::vector<std::string> row_ids;
  std::vector<std::string> column_ids;
  bool skip_unknown = false;  ///< Leave out a line with any other id; otherwise it is an error.
};

struct SparseTable {
  SparseMatrix data;
  LabelColumn row_ids;
  std::vector<std::string> column_names;  ///< The column ids.
  Index skipped = 0;                      ///< Lines with an unknown id.
};

/// Reads (row, column, value) triples in any order. A repeated (row, column) is an error.
GPLVM_API SparseTable read_triples(const std::filesystem::path& path,
                                   const EntryOptions& options = {});

struct Pairs {
  std::vector<Position> positions;
  std::vector<LabelColumn> ids;  ///< The row ids and the column ids, one of each per position.
  Index skipped = 0;             ///< Lines with an unknown id.
};

/// Reads (row, column) pairs, in the file's order. They may repeat.
GPLVM_API Pairs read_pairs(const std::filesystem::path& path, const EntryOptions& options);

/// Writes .csv (the labels, then the data) or .npy (the data alone), as the extension says.
GPLVM_API void write_table(const std::filesystem::path& path, const Table& table);

/// Writes a .npz archive that NumPy opens without pickle. Equal models give equal bytes.
GPLVM_API void save_model(const std::filesystem::path& path, const Model& model);
GPLVM_API Model load_model(const std::filesystem::path& path);

/// Throws what writing to `path` would throw now, so that long work can fail before it starts.
GPLVM_API void check_writable(const std::filesystem::path& path);
/// Throws unless write_table knows the extension.
GPLVM_API void check_table_name(const std::filesystem::path& path);

}  // namespace gplvm
