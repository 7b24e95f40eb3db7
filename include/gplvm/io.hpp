// Tables and models in files. Whatever is wrong with a file is a FileError that names the file, the
// place and the cause. Every file is replaced atomically: a failure leaves the old one as it was.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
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

/// The longest row of a text file.
inline constexpr std::uint64_t kMaxLineBytes = 64 << 20;
/// Compressed input may unpack to this many bytes, or to kMaxExpansion times its size.
inline constexpr std::uint64_t kAlwaysUnpackedBytes = 256 << 20;
inline constexpr std::uint64_t kMaxExpansion = 500;
/// By how many a Matrix Market file's rows, or its columns, may outnumber its entries.
inline constexpr Index kMaxEmptyRows = 1 << 23;

struct GPLVM_API Table {
  Data data = DataView();
  std::vector<std::string> column_names;  ///< One per column of `data`, or none.
  std::vector<LabelColumn> labels;        ///< Each with one value per row.
  std::shared_ptr<const void> storage;    ///< Keeps `data` alive. Null if the caller owns it.

  Index rows() const;
  Index cols() const;
  /// Throws InvalidArgument if the data are sparse.
  const DataView& dense() const;
};

/// Lines `first` to `last` of a file, both included and counted from 1.
struct LineRange {
  Index first = 1;
  Index last = 1;

  bool operator==(const LineRange&) const = default;
};

/// What is unset is inferred. Where a file is ambiguous, the error names the member that settles
/// it, spelled as the command-line flag.
struct CsvOptions {
  std::optional<char> delimiter;  ///< A space stands for any run of spaces and tabs.
  std::optional<bool> header;     ///< Whether a row names the columns.
  std::optional<char> decimal;    ///< '.' or ','. Once it is set, the other may group thousands.
  /// Whether a row of nothing but delimiters is an observation with every value missing.
  std::optional<bool> keep_empty_rows;
  std::vector<LineRange> ignore_lines;

  bool operator==(const CsvOptions&) const = default;
};

/// Each item is a column's name, its number from 1, or a range FIRST:LAST of either. Where they
/// overlap, `drop` wins over `labels`, and `labels` over `keep`.
struct ColumnChoice {
  std::vector<std::string> keep;    ///< The columns to model. Empty keeps all that hold numbers.
  std::vector<std::string> drop;    ///< Left out.
  std::vector<std::string> labels;  ///< Carried along as text.
};

struct ReadOptions {
  CsvOptions csv;
  ColumnChoice columns;
  /// If each line holds one entry: the columns with its row id, its column id and its value.
  std::vector<std::string> triples;
  /// What an entry is that a sparse file leaves out. Unset, it is missing in triples and zero in a
  /// 10x folder. Any other Matrix Market file with values has to be told.
  std::optional<bool> absent_is_zero;
  bool transpose = false;     ///< The columns of a Matrix Market file are the observations.
  bool allow_missing = true;  ///< Missing values become NaN; otherwise the first is an error.
  /// Names of columns that are labels, if the file has them.
  std::vector<std::string> known_labels;
  int threads = 0;  ///< For CSV. 0 takes all.
};

/// Reads any file in docs/files.md. A .npy array of float64, float32 or uint8 in C order is mapped
/// and not read, so the file must stay as it is while the table is in use.
GPLVM_API Table read_table(const std::filesystem::path& path, const ReadOptions& options = {});

/// Column j of the result is column order[j] of `table`. None may repeat. The values keep their
/// type, and consecutive columns of a dense table are not copied.
GPLVM_API Table select_columns(Table table, std::span<const Index> order);

/// For each of the model's columns, its place among `names`. Equal names pair up in their order,
/// and letter case counts only where it tells names apart. Throws InvalidArgument if a column is
/// absent or, unless `skip_unknown`, if a name is not the model's.
GPLVM_API std::vector<Index> match_columns(const Model& model, std::span<const std::string> names,
                                           bool skip_unknown = false);

struct MatchOptions {
  ReadOptions read;
  bool training_rows = false;  ///< The file holds entries of the rows that the model was fitted to.
  /// Leave out the columns, or the lines of triples, that the model does not know.
  bool skip_unknown = false;
};

struct MatchedTable {
  Table table;                    ///< With the model's columns, in the model's order.
  std::vector<Index> file_order;  ///< Gives select_columns the file's order.
  Index skipped = 0;              ///< Columns or lines that were left out.
};

/// Reads rows for a model. Columns are matched by name if both have names, and else by position.
GPLVM_API MatchedTable read_table_for(const Model& model, const std::filesystem::path& path,
                                      const MatchOptions& options = {});

/// The names for ReadOptions::known_labels that make a model's label columns labels again.
GPLVM_API std::vector<std::string> known_labels(const Model& model);

/// For delimited text in which each line names one entry by the ids of its row and its column.
struct EntryOptions {
  /// Where the row id, the column id and, in triples, the value are: by name or by number from 1.
  /// Empty takes the file's first columns. Its other columns are ignored.
  std::vector<std::string> fields;
  CsvOptions csv;
  /// The distinct ids that may occur, in the order of their rows or columns. Empty takes the file's
  /// own, in the order in which they first appear.
  std::vector<std::string> row_ids;
  std::vector<std::string> column_ids;
  bool skip_unknown = false;  ///< Leave out a line with any other id; otherwise it is an error.
};

/// What files call a model's training rows and its columns. Where it has no distinct names for
/// them, or with `by_number`, these count from 1.
GPLVM_API std::vector<std::string> row_ids(const Model& model, bool by_number = false);
GPLVM_API std::vector<std::string> column_ids(const Model& model, bool by_number = false);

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

/// All of a table but its values.
struct TableFrame {
  Index rows = 0;
  Index cols = 0;
  std::vector<std::string> column_names;  ///< One per column, or none.
  std::vector<LabelColumn> labels;        ///< Each with one value per row.
};

/// Writes .csv (the labels, then the data) or .npy (the data alone), as the extension says, a block
/// of rows at a time. `path` changes only on commit.
class GPLVM_API TableWriter {
 public:
  TableWriter(const std::filesystem::path& path, TableFrame frame);
  TableWriter(TableWriter&&) noexcept;
  TableWriter& operator=(TableWriter&&) noexcept;
  ~TableWriter();

  /// All blocks have one type. The first is refused if the disk cannot hold the whole table.
  void append(const DataView& block);
  /// Call it once, after the last row. A writer that failed to write cannot commit.
  void commit();

 private:
  class Output;
  Output& output();

  std::unique_ptr<Output> output_;
};

/// Writes a whole dense table through a TableWriter.
GPLVM_API void write_table(const std::filesystem::path& path, const Table& table);

/// Writes a .npz archive that NumPy opens without pickle. Equal models give equal bytes.
GPLVM_API void save_model(const std::filesystem::path& path, const Model& model);
GPLVM_API Model load_model(const std::filesystem::path& path);

/// Throws what writing to `path` would throw now, so that long work can fail before it starts.
GPLVM_API void check_writable(const std::filesystem::path& path);
/// Throws unless TableWriter knows the extension.
GPLVM_API void check_table_name(const std::filesystem::path& path);

}  // namespace gplvm
