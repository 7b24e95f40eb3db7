#include <fmt/core.h>

#include <algorithm>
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
  Matrix values(table.rows(), table.cols());
  const auto copy = [&](const auto& view) {
    for (Index n = 0; n < view.rows; ++n) std::copy_n(view.row(n), view.cols, &values(n, 0));
  };
  std::visit(copy, table.dense());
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
  ReadOptions options = arguments.input.read;
  options.allow_missing = false;
  options.known_labels = known_labels(model);
  Table table = read_table(arguments.input.path, options);
  const Matrix values = latent_columns(arguments.input.path, table, dimensions);

  Latents<const double> latents{values.view().col_range(0, dimensions)};
  if (values.cols > dimensions) latents.variance = values.view().col_range(dimensions, dimensions);
  const Index cols = std::ssize(model.offset);
  MomentsWriter output(arguments, {values.rows, cols, model.column_names, std::move(table.labels)});
  Context context = open_context(arguments, model, {values.rows, values.rows * cols});
  for_each_block(values.rows, cols, [&](Rows block) {
    output.append(decode(context, model, block.of(latents), output.wanted()));
  });
  output.commit();
  return 0;
}

}  // namespace gplvm::cli
