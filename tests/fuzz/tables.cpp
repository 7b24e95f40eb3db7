// Any bytes are a well-formed table or a FileError. The first two choose the options.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "fuzz/memory_file.hpp"
#include "gplvm/io.hpp"
#include "model/data_survey.hpp"
#include "ops/checks.hpp"

namespace gplvm::fuzz {
namespace {

ReadOptions options_from(unsigned bits) {
  const auto take = [&](unsigned count) {
    const unsigned value = bits % count;
    bits /= count;
    return value;
  };
  ReadOptions options;
  if (const unsigned i = take(5)) options.csv.delimiter = ",;\t "[i - 1];
  if (const unsigned i = take(3)) options.csv.header = i == 1;
  if (const unsigned i = take(3)) options.csv.decimal = ".,"[i - 1];
  if (const unsigned i = take(3)) options.csv.keep_empty_rows = i == 1;
  if (take(2) == 1) options.csv.ignore_lines = {{3, 4}, {1, 1}};
  if (const unsigned i = take(3)) options.absent_is_zero = i == 1;
  options.transpose = take(2) == 1;
  options.allow_missing = take(2) == 0;
  const ColumnChoice choices[] = {{}, {.keep = {"1", "3"}}, {.drop = {"a:2"}}, {.labels = {"1"}}};
  options.columns = choices[take(4)];
  if (take(2) == 1) options.triples = {"1", "2", "3"};
  return options;
}

void check(const Table& table) {
  require(table.rows() > 0 && table.cols() > 0, "the table is not empty");
  require(table.column_names.empty() || std::ssize(table.column_names) == table.cols(),
          "each column has a name");
  for (const LabelColumn& label : table.labels) {
    require(std::ssize(label.values) == table.rows(), "each row has a label");
  }
  if (const auto* sparse = std::get_if<SparseView>(&table.data.values)) {
    require_pattern("data", sparse->pattern);
    require(sparse->values.size() == sparse->pattern.columns.size(), "each entry has a value");
    return;
  }
  // Shows the sanitizer every value.
  volatile double last = 0;
  for_each_observed(table.data, [&](Index, Index, double value, double) { last = value; });
}

using Values = std::vector<std::tuple<Index, Index, double>>;

/// Nothing if the file is refused.
std::optional<Values> values_of(std::string_view bytes, const ReadOptions& options) {
  Values values;
  try {
    for_each_observed(
        read_table(memory_file(bytes), options).data,
        [&](Index n, Index d, double value, double) { values.emplace_back(n, d, value); });
  } catch (const FileError&) {
    return std::nullopt;
  }
  return values;
}

/// Lines that end in CR alone are never offered to the shortcut for plain rows.
void compare_with_full_parser(std::string_view bytes, const ReadOptions& options) {
  const bool csv = bytes.find_first_of("\x1f\x93") != 0 && bytes.find("%%") == bytes.npos;
  if (!csv || !options.triples.empty() || bytes.find('\r') != bytes.npos) return;
  std::string old_mac(bytes);
  std::ranges::replace(old_mac, '\n', '\r');
  require(values_of(bytes, options) == values_of(old_mac, options), "line ends change nothing");
}

void read(unsigned choice, std::string_view bytes) {
  constexpr unsigned kPairs = 0xF000;
  constexpr unsigned kNewRows = 0xE000;
  if (choice < kNewRows) compare_with_full_parser(bytes, options_from(choice));
  const std::string path = memory_file(bytes);
  const Model model{.latent_mean = Matrix(2, 1),
                    .offset = {0, 0},
                    .column_names = {"a", "b"},
                    .labels = {{"id", {"x", "y"}}}};
  try {
    if (choice >= kPairs) {
      const Pairs pairs = read_pairs(path, {.csv = options_from(choice - kPairs).csv,
                                            .row_ids = row_ids(model),
                                            .column_ids = column_ids(model),
                                            .skip_unknown = choice % 2 == 1});
      for (const auto& [row, column] : pairs.positions) {
        require(row >= 0 && row < 2 && column >= 0 && column < 2, "a pair is in the model");
      }
    } else if (choice >= kNewRows) {
      MatchOptions options{.training_rows = (choice & 1U) != 0, .skip_unknown = (choice & 2U) != 0};
      if ((choice & 4U) != 0) options.read.triples = {"1", "2", "3"};
      const MatchedTable matched = read_table_for(model, path, options);
      check(matched.table);
      require(matched.table.cols() == 2, "the columns are the model's");
    } else {
      check(read_table(path, options_from(choice)));
    }
  } catch (const FileError& error) {
    require(std::string_view(error.what()).starts_with(path), "the error names the file");
  }
}

}  // namespace
}  // namespace gplvm::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  gplvm::fuzz::read(data[0] * 256U + data[1], {reinterpret_cast<const char*>(data) + 2, size - 2});
  return 0;
}
