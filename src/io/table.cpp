// Chooses a table's file format, and reads and writes the .npy kind.
#include <algorithm>
#include <cmath>
#include <utility>

#include "gplvm/io.hpp"
#include "io/csv.hpp"
#include "io/npy.hpp"

namespace gplvm {
namespace {

template <class T>
Table npy_table(const std::filesystem::path& path, io::NpyReader& array, bool allow_missing) {
  auto values = std::make_shared<const std::vector<T>>(array.numbers<T>());
  if (values->empty()) io::fail(path, "the array is empty");
  const Index rows = array.shape()[0];
  const Index cols = std::ssize(*values) / rows;
  const auto bad = std::ranges::find_if(
      *values, [&](T value) { return std::isinf(value) || (std::isnan(value) && !allow_missing); });
  if (bad != values->end()) {
    const Index index = bad - values->begin();
    io::fail(fmt::format("{}, element [{}, {}]", path.string(), index / cols, index % cols), "{}",
             std::isnan(*bad) ? io::kMissingRefused : "the value is not finite");
  }
  return {.data = MatrixView<const T>(values->data(), rows, cols), .storage = values};
}

Table read_npy(const std::filesystem::path& path, const ReadOptions& options) {
  if (options.csv != CsvOptions{}) {
    io::fail(path, "--labels, --header, --delimiter and --decimal-comma do not apply to .npy");
  }
  io::InputFile file(path);
  io::NpyReader array(path, file.size(), [&](void* destination, std::size_t bytes) {
    return file.read(destination, bytes);
  });
  array.require_dimensions(1, 2);
  if (array.type() == io::npy_type<float>()) {
    return npy_table<float>(path, array, options.allow_missing);
  }
  if (array.type() == io::npy_type<std::uint8_t>()) {
    return npy_table<std::uint8_t>(path, array, options.allow_missing);
  }
  return npy_table<double>(path, array, options.allow_missing);
}

template <class T>
void write_npy(io::AtomicFile& file, MatrixView<const T> view) {
  file.write(io::npy_header(io::npy_type<T>(), {view.rows, view.cols}));
  for (Index i = 0; i < view.rows; ++i) file.write(io::bytes_of(view.row(i), view.cols));
}

void check_shapes(const Table& table) {
  if (table.cols() < 1) throw InvalidArgument("table.data has no columns");
  if (!table.column_names.empty() && std::ssize(table.column_names) != table.cols()) {
    throw InvalidArgument("table.column_names must have one name per column, or none");
  }
  for (const LabelColumn& label : table.labels) {
    if (std::ssize(label.values) != table.rows()) {
      throw InvalidArgument("table.labels must have one value per row");
    }
  }
}

}  // namespace

bool io::is_npy(const std::filesystem::path& path) {
  const std::string start = InputFile(path).read(1024);
  if (path.extension() == ".npy" || start.starts_with(kNpyMagic)) return true;
  if (start.find('\0') != std::string::npos) {
    fail(path,
         "neither UTF-8 text nor a .npy array; unpack a compressed file, and save a "
         "spreadsheet or UTF-16 text as UTF-8 CSV");
  }
  return false;
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options) {
  return io::is_npy(path) ? read_npy(path, options) : io::read_csv(path, options);
}

void check_table_name(const std::filesystem::path& path) {
  if (path.extension() != ".csv" && path.extension() != ".npy") {
    io::fail(path, "a table's name must end in .csv or .npy");
  }
}

void write_table(const std::filesystem::path& path, const Table& table) {
  check_shapes(table);
  check_table_name(path);
  io::AtomicFile file(path);
  if (path.extension() == ".csv") {
    io::write_csv(file, table);
  } else {
    std::visit([&](const auto& view) { write_npy(file, view); }, table.data);
  }
  file.commit();
}

}  // namespace gplvm
