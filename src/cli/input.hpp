// DATA from a table or from triples, and its columns matched to a model's.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace gplvm::cli {

struct Input {
  Data data;
  Index rows = 0;
  Index cols = 0;
  std::vector<std::string> column_names;  ///< In the file's order.
  std::vector<LabelColumn> labels;
  /// For each column of the file, where it is in `data`. Empty if the order is the same.
  std::vector<Index> file_order;
  Index skipped = 0;  ///< Triples with an unknown id.
  std::shared_ptr<const void> storage;

  /// Calls visit(row, column, value) for the entries that are not missing, row by row.
  void for_each_entry(const std::function<void(Index, Index, double)>& visit) const;
  Index entries() const;
};

Input read_input(const InputArguments& input);

/// With the model's columns, in the model's order; and with `training_rows`, its rows too.
Input read_input(const InputArguments& input, const Model& model, bool training_rows);

/// A table in which the model's label columns are labels again, without --labels.
Table read_labelled_table(const InputArguments& input, const Model& model, bool allow_missing);

/// What files call the training rows and the columns. Where the model has no distinct names for
/// them, or with `by_number`, these count from 1.
EntryOptions entry_options(const InputArguments& input, const Model& model, bool by_number);

void report_skipped(const InputArguments& input, Index lines);

/// Column j of the result is column order[j] of `data`.
Matrix select_columns(const DataView& data, const std::vector<Index>& order);

}  // namespace gplvm::cli
