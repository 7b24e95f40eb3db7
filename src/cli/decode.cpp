#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {
namespace {

/// Q columns of means, then Q of variances or none.
Matrix latent_columns(const std::string& path, const Table& table, Index dimensions) {
  const std::vector<std::string>& names = table.column_names;
  const std::vector<std::string> expected = latent_names(dimensions, table.cols() > dimensions);
  if (table.cols() != std::ssize(expected)) {
    throw FileError(fmt::format(
        "{}: there are {} columns of numbers, but the model takes {} means, or {} with the "
        "variances; pass --labels for a column that is neither",
        path, table.cols(), dimensions, 2 * dimensions));
  }
  if (names != expected && std::ranges::count(names, expected.front()) > 0) {
    throw FileError(fmt::format("{}: the columns must be {} to {}, in the order of gplvm transform",
                                path, expected.front(), expected.back()));
  }
  std::vector<Index> all(table.cols());
  std::iota(all.begin(), all.end(), 0);
  Matrix values = select_columns(table.data, all);
  for (Index n = 0; n < values.rows; ++n) {
    for (Index j = dimensions; j < values.cols; ++j) {
      if (values(n, j) >= 0) continue;
      throw FileError(
          fmt::format("{}, row {}, {}: {} is negative", path, n + 1, expected[j], values(n, j)));
    }
  }
  return values;
}

}  // namespace

int run_decode(const UseArguments& arguments) {
  check_outputs(arguments);
  const Model model = load_model(arguments.model);
  const Index dimensions = model.inducing.cols;
  Table table = read_labelled_table(arguments.input, model, false);
  const Matrix values = latent_columns(arguments.input.path, table, dimensions);
  check_table_fits(arguments.output, model, values.rows);

  Latents<const double> latents{values.view().col_range(0, dimensions)};
  if (values.cols > dimensions) latents.variance = values.view().col_range(dimensions, dimensions);
  Context context =
      open_context(arguments, model, {values.rows, values.rows * std::ssize(model.offset)});
  write_moments(arguments, decode(context, model, latents),
                {.column_names = model.column_names, .labels = std::move(table.labels)});
  return 0;
}

}  // namespace gplvm::cli
