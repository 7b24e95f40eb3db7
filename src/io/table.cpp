// Chooses the reader for a file.
#include <utility>

#include "gplvm/io.hpp"
#include "io/columns.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/readers.hpp"
#include "io/sparse_entries.hpp"

namespace gplvm {

Index Table::rows() const {
  if (const auto* sparse = std::get_if<SparseView>(&data.values)) return sparse->pattern.rows();
  return std::visit([](const auto& view) { return view.rows; }, dense());
}

Index Table::cols() const {
  if (const auto* sparse = std::get_if<SparseView>(&data.values)) return sparse->pattern.cols;
  return std::visit([](const auto& view) { return view.cols; }, dense());
}

const DataView& Table::dense() const {
  const auto* view = std::get_if<DataView>(&data.values);
  if (view == nullptr) throw InvalidArgument("table.data must be dense");
  return *view;
}

io::Format io::find_format(const std::filesystem::path& path) {
  const bool npy = has_extension(path, ".npy") || MappedFile(path).bytes().starts_with(kNpyMagic);
  return npy ? Format::npy : Format::csv;
}

Table io::finish_triples(const std::filesystem::path& path, SparseTable triples,
                         const ReadOptions& options) {
  return choose_columns(path, own_table(std::move(triples)), options.columns);
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options) {
  if (!options.triples.empty()) {
    return io::finish_triples(path, read_triples(path, {options.triples, options.csv}), options);
  }
  const io::Format format = io::find_format(path);
  if (format == io::Format::csv) return io::read_csv(path, options);
  if (options.csv != CsvOptions{}) {
    io::fail(path,
             "--header, --delimiter, --decimal, --empty-rows and --ignore-lines apply only to CSV");
  }
  return io::choose_columns(path, io::read_npy(path, options.allow_missing), options.columns);
}

}  // namespace gplvm
