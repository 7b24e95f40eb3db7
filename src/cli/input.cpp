#include "cli/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "cli/summary.hpp"

namespace gplvm::cli {
namespace {

using Names = std::vector<std::string>;

Input from_table(Table table) {
  return {.data = table.data,
          .rows = table.rows(),
          .cols = table.cols(),
          .column_names = std::move(table.column_names),
          .labels = std::move(table.labels),
          .storage = std::move(table.storage)};
}

Input from_triples(SparseTable table) {
  const auto matrix = std::make_shared<const SparseMatrix>(std::move(table.data));
  return {.data = matrix->view(),
          .rows = matrix->view().pattern.rows(),
          .cols = matrix->cols,
          .column_names = std::move(table.column_names),
          .labels = {std::move(table.row_ids)},
          .skipped = table.skipped,
          .storage = matrix};
}

bool are_ids(const Names& names) {
  const std::unordered_set<std::string_view> distinct(names.begin(), names.end());
  return !names.empty() && distinct.size() == names.size() && !distinct.contains("");
}

Names numbers_from_one(Index count) {
  Names numbers;
  for (Index i = 1; i <= count; ++i) numbers.push_back(std::to_string(i));
  return numbers;
}

/// Where each of the file's columns is in the model. Equal names pair up in their order.
std::vector<Index> match_names(const std::string& path, const Names& file, const Names& model) {
  std::multimap<std::string_view, Index> unmatched;
  for (Index d = 0; d < std::ssize(model); ++d) unmatched.emplace(model[d], d);
  std::vector<Index> order;
  for (const std::string& name : file) {
    const auto [first, last] = unmatched.equal_range(name);
    if (first == last) {
      throw FileError(fmt::format(
          "{}: the model has no {}column {}; correct the name, pass --labels if the column is not "
          "data, or pass --triples if each line is one entry",
          path, std::ranges::count(model, name) > 0 ? "further " : "", in_quotes(name)));
    }
    order.push_back(first->second);
    unmatched.erase(first);
  }
  if (!unmatched.empty()) {
    throw FileError(fmt::format("{}: the model's column {} is absent; add it, if only with holes",
                                path, in_quotes(model[unmatched.begin()->second])));
  }
  return order;
}

void match_columns(const std::string& path, const Model& model, Input& input) {
  if (input.column_names.empty() || model.column_names.empty()) {
    if (input.cols != std::ssize(model.offset)) {
      throw FileError(fmt::format("{}: there are {} columns of data, but the model has {}", path,
                                  input.cols, model.offset.size()));
    }
    if (input.column_names.empty()) input.column_names = model.column_names;
  } else if (input.column_names != model.column_names) {
    input.file_order = match_names(path, input.column_names, model.column_names);
    std::vector<Index> sources(input.cols);
    for (Index j = 0; j < input.cols; ++j) sources[input.file_order[j]] = j;
    const auto matrix = std::make_shared<const Matrix>(
        select_columns(std::get<DataView>(input.data.values), sources));
    input.data = matrix->view();
    input.storage = matrix;
  }
}

}  // namespace

void Input::for_each_entry(const std::function<void(Index, Index, double)>& visit) const {
  const auto offer = [&](Index row, Index column, double value) {
    if (!std::isnan(value)) visit(row, column, value);
  };
  if (const auto* sparse = std::get_if<SparseView>(&data.values)) {
    const SparsePattern& pattern = sparse->pattern;
    for (Index n = 0; n < rows; ++n) {
      for (Index e = pattern.row_starts[n]; e < pattern.row_starts[n + 1]; ++e) {
        offer(n, pattern.columns[e], sparse->values[e]);
      }
    }
    return;
  }
  const auto offer_all = [&](const auto& view) {
    for (Index n = 0; n < rows; ++n) {
      for (Index d = 0; d < cols; ++d) offer(n, d, view(n, d));
    }
  };
  std::visit(offer_all, std::get<DataView>(data.values));
}

Index Input::entries() const {
  Index count = 0;
  for_each_entry([&](Index, Index, double) { ++count; });
  return count;
}

Input read_input(const InputArguments& input) {
  return input.fields.empty()
             ? from_table(read_table(input.path, {.csv = input.csv}))
             : from_triples(read_triples(input.path, {.fields = input.fields, .csv = input.csv}));
}

Input read_input(const InputArguments& input, const Model& model, bool training_rows) {
  if (!input.fields.empty()) {
    EntryOptions options = entry_options(input, model, false);
    if (!training_rows) options.row_ids.clear();
    Input result = from_triples(read_triples(input.path, options));
    result.column_names = model.column_names;
    report_skipped(input, result.skipped);
    return result;
  }
  Input result = from_table(read_labelled_table(input, model, true));
  match_columns(input.path, model, result);
  if (training_rows && result.rows != model.latent_mean.rows) {
    throw FileError(fmt::format(
        "{}: there are {} rows, but --training-rows needs the model's {}, in the same order",
        input.path, result.rows, model.latent_mean.rows));
  }
  return result;
}

Table read_labelled_table(const InputArguments& input, const Model& model, bool allow_missing) {
  ReadOptions options{.csv = input.csv, .allow_missing = allow_missing};
  for (const LabelColumn& label : model.labels) {
    if (std::ranges::count(model.column_names, label.name) == 0) {
      options.known_labels.push_back(label.name);
    }
  }
  return read_table(input.path, options);
}

EntryOptions entry_options(const InputArguments& input, const Model& model, bool by_number) {
  const auto label = std::ranges::find_if(model.labels, are_ids, &LabelColumn::values);
  const bool row_names = !by_number && label != model.labels.end();
  const bool column_names = !by_number && are_ids(model.column_names);
  return {
      .fields = input.fields,
      .csv = input.csv,
      .row_ids = row_names ? label->values : numbers_from_one(model.latent_mean.rows),
      .column_ids = column_names ? model.column_names : numbers_from_one(std::ssize(model.offset)),
      .skip_unknown = input.skip_unknown};
}

void report_skipped(const InputArguments& input, Index lines) {
  if (lines == 0) return;
  fmt::print(stderr, "gplvm: {}: lines left out for an unknown id: {}\n", input.path, lines);
}

Matrix select_columns(const DataView& data, const std::vector<Index>& order) {
  const auto select = [&](const auto& view) {
    Matrix selected(view.rows, std::ssize(order));
    for (Index n = 0; n < selected.rows; ++n) {
      for (Index j = 0; j < selected.cols; ++j) selected(n, j) = view(n, order[j]);
    }
    return selected;
  };
  return std::visit(select, data);
}

}  // namespace gplvm::cli
