#include <csv.h>
#include <fmt/compile.h>

#include <utility>

#include "gplvm/io.hpp"
#include "io/atomic_file.hpp"
#include "io/columns.hpp"
#include "io/csv_cell.hpp"
#include "io/npy.hpp"

namespace gplvm {
namespace {

void check_frame(const TableFrame& frame) {
  if (frame.rows < 0 || frame.cols < 1) {
    throw InvalidArgument(fmt::format("a table cannot be {} x {}", frame.rows, frame.cols));
  }
  if (!frame.column_names.empty() && std::ssize(frame.column_names) != frame.cols) {
    throw InvalidArgument("column_names must have one name per column, or none");
  }
  for (const LabelColumn& label : frame.labels) {
    if (std::ssize(label.values) != frame.rows) {
      throw InvalidArgument("labels must have one value per row");
    }
  }
}

}  // namespace

class TableWriter::Output {
 public:
  Output(const std::filesystem::path& path, TableFrame frame)
      : frame_(std::move(frame)), csv_(io::has_extension(path, ".csv")), file_(path) {}

  template <class T>
  void append(MatrixView<const T> block) {
    if (block.cols != frame_.cols || block.rows < 0 || block.rows > frame_.rows - rows_) {
      throw InvalidArgument(fmt::format("the block is {} x {}, but the table has room for {} x {}",
                                        block.rows, block.cols, frame_.rows - rows_, frame_.cols));
    }
    if (type_.empty()) start<T>();
    if (type_ != io::npy_type<T>()) throw InvalidArgument("all blocks must have one type");
    for (Index i = 0; i < block.rows; ++i, ++rows_) {
      csv_ ? write_csv_row(block.row(i)) : file_.write(io::bytes_of(block.row(i), block.cols));
    }
  }

  void commit() {
    if (rows_ != frame_.rows) {
      throw InvalidArgument(fmt::format("only {} of {} rows were appended", rows_, frame_.rows));
    }
    if (type_.empty()) start<double>();
    file_.commit();
  }

 private:
  template <class T>
  void start() {
    constexpr double kShortestField = 2;
    file_.require_space((csv_ ? kShortestField : sizeof(T)) * static_cast<double>(frame_.rows) *
                        static_cast<double>(frame_.cols));
    type_ = io::npy_type<T>();
    if (!csv_) return file_.write(io::npy_header(type_, {frame_.rows, frame_.cols}));
    if (frame_.column_names.empty() && frame_.labels.empty()) return;
    for (const LabelColumn& label : frame_.labels) add_text(label.name);
    for (Index j = 0; j < frame_.cols; ++j) {
      add_text(frame_.column_names.empty() ? io::unnamed_column(j) : frame_.column_names[j]);
    }
    end_line();
  }

  template <class T>
  void write_csv_row(const T* values) {
    for (const LabelColumn& label : frame_.labels) add_text(label.values[rows_]);
    for (Index j = 0; j < frame_.cols; ++j) {
      // The shortest digits that read back to the same value.
      fmt::format_to(fmt::appender(line_), FMT_COMPILE("{},"), values[j]);
    }
    end_line();
  }

  void add_text(const std::string& text) {
    const std::string safe = io::guard_formula(text);
    std::string field(2 * safe.size() + 2, '\0');
    field.resize(csv_write(field.data(), field.size(), safe.data(), safe.size()));
    line_.append(field + ',');
  }

  void end_line() {
    line_[line_.size() - 1] = '\n';
    file_.write({line_.data(), line_.size()});
    line_.clear();
  }

  TableFrame frame_;
  bool csv_;
  io::AtomicFile file_;
  std::string type_;  // Empty until the first block.
  Index rows_ = 0;
  fmt::memory_buffer line_;
};

TableWriter::TableWriter(const std::filesystem::path& path, TableFrame frame) {
  check_frame(frame);
  check_table_name(path);
  output_ = std::make_unique<Output>(path, std::move(frame));
}

TableWriter::TableWriter(TableWriter&&) noexcept = default;
TableWriter& TableWriter::operator=(TableWriter&&) noexcept = default;
TableWriter::~TableWriter() = default;

TableWriter::Output& TableWriter::output() {
  if (!output_) throw InvalidArgument("the TableWriter has committed or failed");
  return *output_;
}

void TableWriter::append(const DataView& block) {
  try {
    std::visit([&](const auto& view) { output().append(view); }, block);
  } catch (const FileError&) {
    output_.reset();  // Part of a row may have been written.
    throw;
  }
}

void TableWriter::commit() {
  Output& last = output();
  const std::unique_ptr<Output> owner = std::move(output_);
  last.commit();
}

void check_table_name(const std::filesystem::path& path) {
  if (!io::has_extension(path, ".csv") && !io::has_extension(path, ".npy")) {
    io::fail(path, "a table's name must end in .csv or .npy");
  }
}

void write_table(const std::filesystem::path& path, const Table& table) {
  TableWriter writer(path, {table.rows(), table.cols(), table.column_names, table.labels});
  writer.append(table.dense());
  writer.commit();
}

}  // namespace gplvm
