#include "cli/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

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
      read_table_for(model, input.path, {input.read, arguments.training_rows, input.skip_unknown});
  report_skipped(input.path, input.read.triples.empty() ? "columns" : "lines", matched.skipped);
  return matched;
}

void report_skipped(const std::string& path, std::string_view what, Index count) {
  if (count == 0) return;
  fmt::print(stderr, "gplvm: {}: {} left out for an unknown id: {}\n", path, what, count);
}

Index stored_entries(const Table& table) {
  const auto* sparse = std::get_if<SparseView>(&table.data.values);
  return sparse != nullptr ? std::ssize(sparse->values) : table.rows() * table.cols();
}

void for_each_block(Index rows, Index width, const std::function<void(Rows)>& visit) {
  const Index block = std::max<Index>(1, kBlockValues / width);
  for (Index first = 0; first < rows; first += block) visit({first, std::min(block, rows - first)});
}

void for_each_block(const std::string& path, const Table& table, const Model& model,
                    const std::function<void(Rows, const Data&)>& visit) {
  for_each_block(table.rows(), table.cols() + 2 * model.inducing.cols, [&](Rows rows) {
    const auto* sparse = std::get_if<SparseView>(&table.data.values);
    if (sparse == nullptr) {
      const auto visit_dense = [&](const auto& view) {
        refuse_infinity(path, view, rows);
        visit(rows, view.row_range(rows.first, rows.count));
      };
      return std::visit(visit_dense, table.dense());
    }
    const auto own = sparse->pattern.row_starts.subspan(rows.first, rows.count + 1);
    std::vector<Index> starts(own.begin(), own.end());
    for (Index& start : starts) start -= own.front();
    SparseView block = *sparse;
    block.pattern.row_starts = starts;
    block.pattern.columns = block.pattern.columns.subspan(own.front(), starts.back());
    block.values = block.values.subspan(own.front(), starts.back());
    visit(rows, block);
  });
}

}  // namespace gplvm::cli
