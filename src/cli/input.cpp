#include "cli/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "cli/facts.hpp"

namespace gplvm::cli {
namespace {

// 64 MB of doubles. Each call on a model has a fixed cost, which smaller blocks would show.
constexpr Index kBlockValues = 1 << 23;

/// The library would refuse it too, but could name only its place in the block.
template <class T>
void refuse_infinity(const std::string& path, MatrixView<const T> view, Rows rows) {
  for (Index n = rows.first; n < rows.first + rows.count; ++n) {
    for (Index d = 0; d < view.cols; ++d) {
      if (!std::isinf(view(n, d))) continue;
      throw FileError(fmt::format("{}, element [{}, {}]: the value is not finite", path, n, d));
    }
  }
}

}  // namespace

MatchedTable read_input(const UseArguments& arguments, const Model& model) {
  const InputArguments& input = arguments.input;
  MatchedTable matched =
      read_table_for(model, input.path,
                     {options_beside_facts(input), arguments.training_rows, input.skip_unknown});
  report_skipped(input.path, input.read.triples.empty() ? "columns" : "lines", matched.skipped);
  attach_facts(input, matched.table);
  return matched;
}

void report_skipped(const std::string& path, std::string_view what, Index count) {
  if (count == 0) return;
  fmt::print(stderr, "gplvm: {}: {} left out as unknown to the model: {}\n", path, what, count);
}

Index stored_entries(const Table& table) {
  const auto* sparse = std::get_if<SparseView>(&table.data.values);
  return sparse != nullptr ? std::ssize(sparse->values) : table.rows() * table.cols();
}

RowsOfTable::RowsOfTable(const Table& table, Rows rows) : data_(table.data) {
  data_.weights = data_.weights.row_range(rows.first, rows.count);
  data_.rows = data_.rows.row_range(rows.first, rows.count);
  auto* sparse = std::get_if<SparseView>(&data_.values);
  if (sparse == nullptr) {
    std::visit([&](auto& view) { view = view.row_range(rows.first, rows.count); },
               std::get<DataView>(data_.values));
    return;
  }
  const auto own = sparse->pattern.row_starts.subspan(rows.first, rows.count + 1);
  for (const Index start : own) starts_.push_back(start - own.front());
  sparse->pattern.row_starts = starts_;
  sparse->pattern.columns = sparse->pattern.columns.subspan(own.front(), starts_.back());
  sparse->values = sparse->values.subspan(own.front(), starts_.back());
}

void for_each_block(Index rows, Index width, const std::function<void(Rows)>& visit) {
  const Index block = std::max<Index>(1, kBlockValues / width);
  for (Index first = 0; first < rows; first += block) visit({first, std::min(block, rows - first)});
}

void for_each_block(const std::string& path, const Table& table, const Model& model,
                    const std::function<void(Rows, const Data&)>& visit) {
  // Rows with times depend on each other, so their blocks are as long as can be.
  for_each_block(
      table.rows(), table.data.rows.time.empty() ? table.cols() + 2 * model.inducing.cols : 1,
      [&](Rows rows) {
        if (const auto* dense = std::get_if<DataView>(&table.data.values)) {
          std::visit([&](const auto& view) { refuse_infinity(path, view, rows); }, *dense);
        }
        visit(rows, RowsOfTable(table, rows).data());
      });
}

}  // namespace gplvm::cli
