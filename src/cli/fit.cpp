#include <numeric>
#include <utility>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "model/data_survey.hpp"

namespace gplvm::cli {
namespace {

/// The entries that are present, or a matrix with no rows if none is missing.
SparseMatrix observed_entries(const Table& input) {
  Index count = 0;
  for_each_observed(input.data, [&](Index, Index, double, double) { ++count; });
  if (count == input.rows() * input.cols()) return {};
  SparseMatrix observed{.cols = input.cols(), .row_starts = std::vector<Index>(input.rows() + 1)};
  observed.columns.reserve(count);
  observed.values.reserve(count);
  for_each_observed(input.data, [&](Index row, Index column, double value, double) {
    ++observed.row_starts[row + 1];
    observed.columns.push_back(static_cast<std::int32_t>(column));
    observed.values.push_back(value);
  });
  std::partial_sum(observed.row_starts.begin(), observed.row_starts.end(),
                   observed.row_starts.begin());
  return observed;
}

}  // namespace

int run_fit(const FitArguments& arguments) {
  check_output(arguments.output, arguments.data.path);
  // Also keeps a slip of the shell's completion from replacing a data file.
  if (!arguments.output.ends_with(".npz")) {
    throw FileError(arguments.output + ": a model's name must end in .npz");
  }
  Table input = read_table(arguments.data.path, arguments.data.read);
  FitResult result;
  try {
    result = fit_with_progress(input.data, arguments.options);
  } catch (const Error& error) {
    throw Error("cannot fit " + arguments.data.path + ": " + error.what());
  }
  result.model.observed = observed_entries(input);
  result.model.column_names = std::move(input.column_names);
  result.model.labels = std::move(input.labels);
  save_model(arguments.output, result.model);
  print_summary(result, arguments.json);
  return exit_status_after_fit();
}

}  // namespace gplvm::cli
