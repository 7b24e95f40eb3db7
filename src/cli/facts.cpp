#include "cli/facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "gplvm/by_name.hpp"
#include "model/data_survey.hpp"

namespace gplvm::cli {
namespace {

/// Numbers the different texts of the column, as they first appear.
Matrix read_sequences(const std::string& path, ReadOptions options, const std::string& column) {
  options.columns.labels = {column};
  const std::vector<LabelColumn> labels = read_table(path, options).labels;
  const auto named = std::ranges::find(labels, column, &LabelColumn::name);
  if (named == labels.end() && labels.size() != 1)
    throw FileError(fmt::format("{}: give --sequence its column's exact name", path));
  const std::vector<std::string>& texts = (named == labels.end() ? labels.front() : *named).values;
  Matrix numbers(std::ssize(texts), 1);
  std::map<std::string, double> seen;
  for (Index n = 0; n < numbers.rows; ++n)
    numbers(n, 0) = seen.try_emplace(texts[n], seen.size()).first->second;
  return numbers;
}

Matrix row_totals(const Table& table) {
  Matrix totals(table.rows(), 1);
  for_each_observed(table.data,
                    [&](Index n, Index, double value, double) { totals(n, 0) += value; });
  // An empty cell has some exposure too, and says nothing at any.
  for (double& total : totals.values) total = std::max(total, 1.0);
  return totals;
}

}  // namespace

Matrix read_matrix(const std::string& path, const ReadOptions& options) {
  ReadOptions whole = options;
  whole.allow_missing = false;
  const Table table = read_table(path, whole);
  Matrix values(table.rows(), table.cols(), std::nan(""));
  for_each_observed(table.data,
                    [&](Index n, Index d, double value, double) { values(n, d) = value; });
  return values;
}

ReadOptions options_beside_facts(const InputArguments& input) {
  ReadOptions options = input.read;
  if (!input.facts.path.empty()) return options;
  for (const auto& [name, columns] : input.facts.columns)
    std::ranges::copy(columns, std::back_inserter(options.columns.labels));
  return options;
}

void attach_facts(const InputArguments& input, Table& table) {
  const FactArguments& facts = input.facts;
  const bool apart = !facts.path.empty();
  const std::string& path = apart ? facts.path : input.path;
  using Kept = std::pair<std::shared_ptr<const void>, std::deque<Matrix>>;
  const auto kept = std::make_shared<Kept>(table.storage, std::deque<Matrix>());
  const auto attach = [&](const std::string& name, Matrix values) {
    if (values.rows != table.rows()) {
      throw FileError(fmt::format("{}: there are {} rows, but {} has {}", path, values.rows,
                                  input.path, table.rows()));
    }
    set_fact(table.data.rows, name, kept->second.emplace_back(std::move(values)).view());
  };
  ReadOptions options;
  if (!apart) options.csv = input.read.csv;
  for (const auto& [name, columns] : facts.columns) {
    if (columns.empty() || name == "sequence") continue;
    options.columns.keep = columns;
    attach(name, read_matrix(path, options));
  }
  if (const auto found = facts.columns.find("sequence");
      found != facts.columns.end() && !found->second.empty()) {
    options.columns.keep = facts.columns.at("time");
    attach("sequence", read_sequences(path, options, found->second.front()));
  }
  if (facts.library_size) attach("exposure", row_totals(table));
  table.storage = kept;
}

}  // namespace gplvm::cli
