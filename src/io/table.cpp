// Chooses the reader for a file.
#include <algorithm>
#include <utility>

#include "gplvm/io.hpp"
#include "io/columns.hpp"
#include "io/file.hpp"
#include "io/npy.hpp"
#include "io/readers.hpp"
#include "io/sparse_entries.hpp"
#include "io/text.hpp"
#include "io/text_file.hpp"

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
  if (is_tenx(path)) return Format::tenx;
  if (has_extension(path, ".npy") || MappedFile(path).bytes().starts_with(kNpyMagic)) {
    return Format::npy;
  }
  TextFile file(path);
  const std::span<const char> chunk = file.next_chunk();
  const std::string_view start(chunk.data(), std::min(chunk.size(), kMatrixMarketMagic.size()));
  const bool named = has_extension(has_extension(path, ".gz") ? path.stem() : path, ".mtx");
  return named || equal_ignoring_case(start, kMatrixMarketMagic) ? Format::matrix_market
                                                                 : Format::csv;
}

Table io::finish_triples(const std::filesystem::path& path, SparseTable triples,
                         const ReadOptions& options) {
  if (options.transpose) fail(path, "--transpose does not apply; swap ROW and COLUMN in --triples");
  triples.data.absent_is_zero = options.absent_is_zero.value_or(false);
  return choose_columns(path, own_table(std::move(triples)), options.columns);
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options) {
  using io::Format;
  if (!options.triples.empty()) {
    return io::finish_triples(path, read_triples(path, {options.triples, options.csv}), options);
  }
  const Format format = io::find_format(path);
  if (format != Format::csv && options.csv != CsvOptions{}) {
    io::fail(path,
             "--header, --delimiter, --decimal, --empty-rows and --ignore-lines apply only to CSV");
  }
  if ((format == Format::csv || format == Format::npy) &&
      (options.absent_is_zero || options.transpose)) {
    io::fail(path, "--transpose applies only to Matrix Market, and --absent also to --triples");
  }
  if (format == Format::csv) return io::read_csv(path, options);
  return io::choose_columns(path,
                            format == Format::npy    ? io::read_npy(path, options.allow_missing)
                            : format == Format::tenx ? io::read_tenx(path, options)
                                                     : io::read_matrix_market(path, options),
                            options.columns);
}

}  // namespace gplvm
