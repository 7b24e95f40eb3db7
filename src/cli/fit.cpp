#include <utility>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"

namespace gplvm::cli {

int run_fit(const FitArguments& arguments) {
  check_output(arguments.output, arguments.data);
  // Also keeps a slip of the shell's completion from replacing a data file.
  if (!arguments.output.ends_with(".npz")) {
    throw FileError(arguments.output + ": a model's name must end in .npz");
  }
  Table table = read_table(arguments.data, {.csv = arguments.csv, .allow_missing = false});
  FitResult result;
  try {
    result = fit_with_progress(table.data, arguments.options);
  } catch (const Error& error) {
    throw Error("cannot fit " + arguments.data + ": " + error.what());
  }
  result.model.column_names = std::move(table.column_names);
  result.model.labels = std::move(table.labels);
  save_model(arguments.output, result.model);
  print_summary(result, arguments.json);
  return exit_status_after_fit();
}

}  // namespace gplvm::cli
