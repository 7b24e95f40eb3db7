#include "io/columns.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "io/file.hpp"
#include "io/sparse_entries.hpp"
#include "io/text.hpp"

namespace gplvm {
namespace io {
namespace {

std::vector<std::size_t> find_by_name_or_number(std::string_view request,
                                                std::span<const std::string> names) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!request.empty() && names[i] == request) found.push_back(i);
  }
  if (!found.empty()) return found;
  const Index number = parse_count(request).value_or(0);
  if (number >= 1 && number <= std::ssize(names)) return {static_cast<std::size_t>(number - 1)};
  const std::string key = name_key(request);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!key.empty() && name_key(names[i]) == key) found.push_back(i);
  }
  return found;
}

LabelColumn column_as_text(const DataView& data, Index column) {
  LabelColumn label{unnamed_column(column)};
  std::visit(
      [&](const auto& view) {
        for (Index n = 0; n < view.rows; ++n) {
          label.values.push_back(fmt::format("{}", view(n, column)));
        }
      },
      data);
  return label;
}

template <class T>
Table gather(MatrixView<const T> view, std::span<const Index> order) {
  const auto values = std::make_shared<std::vector<T>>();
  values->reserve(view.rows * order.size());
  for (Index n = 0; n < view.rows; ++n) {
    for (const Index d : order) values->push_back(view(n, d));
  }
  return {.data = MatrixView<const T>(values->data(), view.rows, std::ssize(order)),
          .storage = values};
}

/// `places` has each old column's new number, or -1.
Table gather(const SparseView& view, std::span<const Index> places, Index cols) {
  SparseMatrix matrix{.cols = cols, .absent_is_zero = view.absent_is_zero};
  std::vector<std::pair<std::int32_t, double>> row;
  for (Index n = 0; n < view.pattern.rows(); ++n) {
    row.clear();
    for (Index e = view.pattern.row_starts[n]; e < view.pattern.row_starts[n + 1]; ++e) {
      const Index place = places[view.pattern.columns[e]];
      if (place >= 0) row.emplace_back(place, view.values[e]);
    }
    std::ranges::sort(row, {}, &std::pair<std::int32_t, double>::first);
    for (const auto& [column, value] : row) {
      matrix.columns.push_back(column);
      matrix.values.push_back(value);
    }
    matrix.row_starts.push_back(std::ssize(matrix.values));
  }
  return own_table(std::move(matrix));
}

Table select_values(const Table& table, std::span<const Index> order) {
  std::vector<Index> places(table.cols(), -1);
  for (Index j = 0; j < std::ssize(order); ++j) {
    if (order[j] < 0 || order[j] >= table.cols() || std::exchange(places[order[j]], j) >= 0) {
      throw InvalidArgument("order must hold distinct column numbers of the table");
    }
  }
  const bool consecutive =
      std::ranges::is_sorted(order) && order.back() - order.front() + 1 == std::ssize(order);
  if (consecutive && std::ssize(order) == table.cols()) {
    return {.data = table.data, .storage = table.storage};
  }
  if (const auto* sparse = std::get_if<SparseView>(&table.data.values)) {
    return gather(*sparse, places, std::ssize(order));
  }
  return std::visit(
      [&](const auto& view) -> Table {
        if (!consecutive) return gather(view, order);
        return {.data = view.col_range(order.front(), std::ssize(order)), .storage = table.storage};
      },
      table.dense());
}

}  // namespace

std::vector<std::size_t> find_columns(const std::filesystem::path& path, std::string_view flag,
                                      std::string_view request,
                                      std::span<const std::string> names) {
  std::vector<std::size_t> found = find_by_name_or_number(request, names);
  const std::size_t colon = request.find(':');
  if (found.empty() && colon != std::string_view::npos) {
    const auto first = find_by_name_or_number(request.substr(0, colon), names);
    const auto last = find_by_name_or_number(request.substr(colon + 1), names);
    if (first.size() == 1 && last.size() == 1 && first[0] <= last[0]) {
      found.resize(last[0] - first[0] + 1);
      std::iota(found.begin(), found.end(), first[0]);
    }
  }
  if (found.empty()) {
    fail(path, "{} {} is not a column's name, a number from 1 to {} or a range FIRST:LAST{}", flag,
         excerpt(request), names.size(),
         names.back().empty() ? "" : "; the last column is " + excerpt(names.back()));
  }
  return found;
}

std::vector<Wish> find_wishes(const std::filesystem::path& path, const ColumnChoice& choice,
                              std::span<const std::string> names) {
  std::vector<Wish> wishes(names.size(), Wish::none);
  const auto mark = [&](std::string_view flag, const auto& requests, Wish wish) {
    for (const std::string& request : requests) {
      for (const std::size_t i : find_columns(path, flag, request, names)) wishes[i] = wish;
    }
  };
  mark("--columns", choice.keep, Wish::keep);
  mark("--labels", choice.labels, Wish::label);
  mark("--drop", choice.drop, Wish::drop);
  return wishes;
}

Table choose_columns(const std::filesystem::path& path, Table table, const ColumnChoice& choice) {
  if (choice.keep.empty() && choice.drop.empty() && choice.labels.empty()) return table;
  if (!choice.labels.empty() && std::holds_alternative<SparseView>(table.data.values)) {
    fail(path, "--labels does not apply to a sparse matrix");
  }
  std::vector<std::string> names = table.column_names;
  names.resize(table.cols());
  const std::vector<Wish> wishes = find_wishes(path, choice, names);
  std::vector<Index> kept;
  for (Index d = 0; d < table.cols(); ++d) {
    if (wishes[d] == Wish::label) table.labels.push_back(column_as_text(table.dense(), d));
    if (wishes[d] == (choice.keep.empty() ? Wish::none : Wish::keep)) kept.push_back(d);
  }
  if (kept.empty()) fail(path, "no column is left to model");
  return select_columns(std::move(table), kept);
}

}  // namespace io

Table select_columns(Table table, std::span<const Index> order) {
  if (order.empty()) throw InvalidArgument("order must hold at least one column");
  if (table.data.weights.given()) throw InvalidArgument("table.data must have no weights");
  Table selected = io::select_values(table, order);
  for (const Index d : order) {
    if (!table.column_names.empty()) selected.column_names.push_back(table.column_names.at(d));
  }
  selected.labels = std::move(table.labels);
  return selected;
}

}  // namespace gplvm
